import numpy as np
import pandas as pd
import pytest
from attrs import evolve
from scipy.special import expit

import duelsim as ds
from duelsim.cli.app import main
from duelsim.cli.calibration_view import print_calibration
from duelsim.scenario.loading import load_scenario

MODEL = ds.models.bradley_terry(np.linspace(-2, 2, 10))
PEOPLE = ds.Crowd(ds.LogNormal(2.0, 0.6), speed_spread=0.6, warm_up=4.0)


def pool_log(crowd, places, votes, model=MODEL, batches=1):
    @ds.algorithm(goal="max")
    def random_pairs(task):
        for _ in range(batches):
            a, step = task.rng.integers([[0], [1]], model.n, size=(2, votes // batches))
            yield ds.Compare(a, (a + step) % model.n)
        return 0

    trace = ds.simulate(random_pairs, model, ds.Pool(places, crowd=crowd), seed=1, trace=True).trace
    return trace.assign(seconds=trace["finished"] - trace["started"])


def cut_to_stints(votes, quota=np.inf, mean=1e12):
    stays = np.random.default_rng(2).exponential(mean, votes["annotator"].max() + 1)
    turn = votes.groupby("annotator")["started"].rank()
    return votes[(votes["started"] < stays[votes["annotator"]]) & (turn <= quota)]


def with_clock(votes, clock):
    unwanted = {"spans": ["seconds"], "stamps": ["started"], "none": ["started", "finished"]}
    return votes.drop(columns=unwanted[clock])


def stints(votes):
    return {name: each for name, each in ds.calibrate(votes).estimates.items() if "stint" in name}


@pytest.mark.parametrize("clock", ["spans", "stamps", "none"])
def test_a_known_turnover_comes_back_with_the_rest_of_the_crowd(clock):
    votes = cut_to_stints(pool_log(PEOPLE, 200, 40_000), quota=30, mean=100)
    found = ds.calibrate(with_clock(votes, clock))
    known = {"median": 2, "sigma": 0.6, "speed_spread": 0.6, "warm_up": 4, "stint_seconds": 100}
    for name, true in known.items():
        value, error = found.estimates[name]
        assert abs(value - true) < 3.5 * error < 0.45 * true, name
    assert found.crowd.stint_votes == 30
    assert found.is_matched
    assert abs(found.crowd.latency.median - 2) < 3.5 * found.standard_errors["median"]


@pytest.mark.parametrize("clock", ["spans", "stamps", "none"])
@pytest.mark.parametrize(
    ("crowd", "places", "votes"),
    [(PEOPLE, 60, 3000), (PEOPLE, 300, 1500), (ds.Crowd(), 20, 1000)],
    ids=["a long job", "a short job", "equal loads"],
)
def test_people_who_work_until_the_job_ends_show_no_turnover(crowd, places, votes, clock):
    log = pool_log(crowd, places, votes)
    assert not stints(with_clock(log[log["finished"] <= log["started"].max()], clock))


def test_a_clock_tells_waiting_for_work_from_leaving():
    assert not stints(with_clock(pool_log(PEOPLE, 40, 2000, batches=100), "stamps"))


def test_a_quota_alone_gives_no_working_time_and_survives_a_stray():
    log = pool_log(PEOPLE, 60, 12_000)
    votes = cut_to_stints(log, quota=np.where(log["annotator"] == 0, 40, 20))
    assert stints(with_clock(votes, "none")) == {"stint_votes": (20, 0)}


def test_a_log_without_durations_gives_no_working_time():
    votes = cut_to_stints(pool_log(PEOPLE, 100, 20_000), quota=30, mean=100)
    assert list(stints(votes[["left", "right", "outcome", "annotator"]])) == ["stint_votes"]


def test_a_pool_matches_a_log_whose_slow_people_cast_as_many_votes_as_the_quick():
    rng, people = np.random.default_rng(3), 600
    who = np.arange(people).repeat(rng.geometric(1 / 25, people))
    guesses = (rng.random(people) < 0.25)[who]
    seconds = rng.lognormal(rng.normal(1, 0.7, people)[who] - guesses, 0.5)
    a, step = rng.integers([[0], [1]], 10, size=(2, len(who)))
    b = (a + step) % 10
    won = rng.random(len(a)) < expit(0.6 * (a - b) * ~guesses)
    found = ds.calibrate(pd.DataFrame({"a": a, "b": b, "a_won": won, "user": who, "rt": seconds}))
    votes = pool_log(found.crowd, 16, 100_000, found.model)
    # A run draws about 2,000 people, so its times vary by 3% and its agreement by 0.008. Unmatched,
    # the quick would take over: the times would be 50% short, and the agreement 0.08 low.
    assert np.quantile(votes["seconds"], [0.5, 0.9]) == pytest.approx(
        np.quantile(seconds, [0.5, 0.9]), rel=0.12
    )
    agrees = (votes["left"].astype(int) > votes["right"].astype(int)) == (
        votes["outcome"] == "left"
    )
    assert agrees.mean() == pytest.approx(np.mean((a > b) == won), abs=0.03)


def test_turnover_reaches_the_scenario_and_the_screen(capsys):
    votes = cut_to_stints(pool_log(evolve(PEOPLE, warm_up=1), 60, 9000), quota=20, mean=60)
    found = ds.calibrate(with_clock(votes, "none"))
    crowd = found.scenario()["evaluator"]["crowd"]
    assert repr(crowd["stint_votes"]) == "20"
    assert crowd["stint_seconds"] == pytest.approx(found.crowd.stint_seconds, rel=1e-3)
    load_scenario(found.scenario())
    print_calibration(found)
    assert "stint_seconds" in capsys.readouterr().out


def test_a_timestamp_puts_a_newest_first_export_in_order():
    votes = with_clock(pool_log(PEOPLE, 60, 2000), "stamps")[::-1]
    stamps = pd.to_datetime(votes.pop("finished"), unit="s")
    value, error = ds.calibrate(votes.assign(created_at=stamps)).estimates["warm_up"]
    assert abs(value - 4) < 3.5 * error < 2
    assert "order of the file" in ds.calibrate(votes.assign(created_at="spring")).notes[-1]
    with pytest.raises(ds.InputError, match="row 0: when is 'spring'"):
        ds.calibrate(votes.assign(when="spring"), timestamp="when")


def test_a_panel_is_the_logs_people_with_equal_shares_and_no_newcomers(tmp_path, capsys):
    votes = cut_to_stints(pool_log(evolve(PEOPLE, spammers=0.3), 80, 8000), quota=30, mean=100)
    votes.to_csv(log := tmp_path / "pilot.csv", index=False)
    with pytest.raises(SystemExit, match="0"):
        main(["calibrate", str(log), "--panel", "12", "--out", str(tmp_path / "job.toml")])
    assert "a panel of 12" in capsys.readouterr().out
    pool, found = (
        load_scenario(tmp_path / "job.toml").combinations[0].setup().evaluator,
        ds.calibrate(log),
    )
    assert found.is_matched
    assert found.scenario(panel=12)["algorithms"][0]["name"] == "adaptive_ranking"
    assert (pool.crowd.stint_votes, pool.crowd.stint_seconds) == (None, None)
    assert pool.crowd.spammers == pytest.approx(found.estimates["spammers"].value, rel=0.01)

    def shares(algorithm):
        run = ds.simulate(algorithm, ds.models.thurstone(40), pool, budget=1200, seed=1, trace=True)
        return run.trace["annotator"].value_counts()

    assert shares(ds.algorithms.random_pairs).tolist() == [100] * 12
    with_dismissals = shares(ds.algorithms.adaptive_ranking)
    assert (len(with_dismissals), with_dismissals.sum()) == (12, 1200)
    assert with_dismissals.min() < 100
    with pytest.raises(ds.InputError, match=r"--panel needs a pool.*--latency"):
        ds.calibrate(votes[["left", "right", "outcome"]]).scenario(panel=12)
