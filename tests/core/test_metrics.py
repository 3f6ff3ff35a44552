import pytest

from nfetc_core.metrics import calibration_error, macro_scores, mean_reciprocal_rank, set_scores


def test_the_three_metrics_match_a_worked_case():
    gold = [{"/person", "/person/actor"}, {"/location"}, {"/organization", "/organization/company"}]
    predicted = [{"/person", "/person/actor"}, {"/location", "/location/city"}, {"/person"}]
    precision, recall = (1 + 1 / 2 + 0) / 3, (1 + 1 + 0) / 3
    assert set_scores(gold, predicted) == pytest.approx(
        {"strict": 100 / 3, "macro_f1": 200 * precision * recall / (precision + recall), "micro_f1": 100 * 3 / 5}
    )


def test_precision_skips_mentions_with_no_prediction_and_recall_those_with_no_gold():
    scores = macro_scores([{"a"}, {"b"}, set()], [{"a"}, set(), {"c"}])
    assert (scores["precision"], scores["recall"]) == (50, 50)


def test_reciprocal_ranks_are_averaged_within_a_mention_first():
    assert mean_reciprocal_rank([[1, 2], [4], []]) == pytest.approx(100 * (3 / 4 + 1 / 4) / 2)


def test_calibration_error_weighs_each_band_by_its_size():
    scores, right = [0.95, 0.95, 0.95, 0.25], [True, True, False, False]
    assert calibration_error(scores, right) == pytest.approx((3 * (0.95 - 2 / 3) + 0.25) / 4)
