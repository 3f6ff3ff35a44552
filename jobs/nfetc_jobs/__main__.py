from nfetc_jobs.cli import main

main(prog_name="nfetc")
