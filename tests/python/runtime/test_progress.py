from gramian._runtime.progress import gap_bar, with_row_bar


def test_the_gap_bar_shows_each_report(capsys):
    with gap_bar("Model", 0.001, verbose=True) as progress:
        progress(0.25, 1.5)
        progress(0.75, 0.02)
    bars = capsys.readouterr().err
    for text in ("Model:  25%", "gap 1.5, tol 0.001", "Model:  75%", "gap 0.02, tol 0.001"):
        assert text in bars


def test_the_solver_gets_no_callback_unless_verbose():
    with gap_bar("Model", 0.001, verbose=False) as progress:
        assert progress is None


def test_a_short_prediction_shows_no_bar(capsys):
    chunks = [slice(0, 2), slice(2, 3)]
    assert list(with_row_bar(chunks, "Model", 3, verbose=True)) == chunks
    assert capsys.readouterr().err == ""
