import datetime as dt

from nfetc_jobs.lake import Lake
from nfetc_jobs.lake.health import Night, compare
from tests.command_line import nfetc


def night(documents, people, places):
    roots = {"/person": people, "/location": places}
    return Night(crawl_date=dt.date.min, documents=documents, mentions=people + places, root_types=roots)


def flags(tonight, *baseline):
    return [flag.split(":")[0] for flag in compare(tonight, list(baseline), volume_factor=2.5, mix_shift=0.2)]


def test_sudden_changes_are_flagged_and_ordinary_ones_are_not():
    usual = [night(1000, 5000, 5000), night(1100, 5600, 5400), night(10, 50, 50)]
    assert flags(night(600, 3300, 2700), *usual) == []
    assert flags(night(100, 500, 500), *usual) == ["volume", "volume"]
    assert flags(night(1000, 500, 500), *usual) == ["volume"]
    assert flags(night(1000, 9000, 1000), *usual) == ["type mix"]


def test_chance_in_a_tiny_feed_and_a_single_earlier_night_flag_nothing():
    assert flags(night(3, 3, 1), night(1, 1, 1), night(1, 1, 2)) == []
    assert flags(night(5000, 9000, 1000), night(10, 50, 50)) == []


def test_status_checks_the_night_that_it_is_asked_about(spark, lake):
    tables = Lake(spark, lake.path)
    sizes = {dt.date(2024, 3, day): size for day, size in enumerate([50, 55, 60, 4], 1)}
    run = {"status": "succeeded", "model_version": "m", "started_at": dt.datetime.now(dt.UTC)}
    rows = [
        {"crawl_date": date, "status": "typed", "type": "/person/actor"} for date in sizes for _ in range(sizes[date])
    ]
    tables.append("runs", tables.rows("runs", [run | {"crawl_date": date} for date in sizes]))
    for table in ("documents", "mentions"):
        tables.append(table, tables.rows(table, rows))

    nights = lake.command("status", "--check", "--date", "2024-03-03")["nights"]
    assert [(n["documents"], n["root_types"], n["flags"]) for n in nights] == [
        (size, {"/person": size}, []) for size in (50, 55, 60)
    ]
    assert (
        "! volume: 4 documents, where 55 is usual"
        in nfetc("status", "--lake", lake.path, "--check", exit_code=3).stdout
    )
    assert lake.command("status", "--check", "--date", "2024-02-01", exit_code=3)["nights"][0]["flags"] == [
        "missing: no run has this date"
    ]
