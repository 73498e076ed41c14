from test_public import make_tests

globals().update(make_tests([4, 5]))
