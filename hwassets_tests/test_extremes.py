from hwassets_tests.extremes import try_seed


def test_extreme_times_sizes_and_values_pass_through_publish_check_and_report(bench):
    try_seed(bench, 0)
