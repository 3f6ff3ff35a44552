"""The `nfetc` command and the jobs behind it."""
