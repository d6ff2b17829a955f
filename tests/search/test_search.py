import json
import random
import shlex
import signal

import pandas as pd
import pytest

from ggae.report.collect import collect
from ggae.runs import fit
from ggae.runs import folder as run_folder
from ggae.runs.signals import Interrupted

SEARCH = "-m hydra/sweeper=search dataset=ba trainer.max_epochs=2"
PENALTIES = "c=tag(log,interval(1,1000)) q=interval(0.3,0.9)"  # these jobs stack, and so are quick
STACKED = f"{SEARCH} {PENALTIES} model=ggva"


def trials_in(folder):
    return json.loads((folder / "search.json").read_text())["trials"]


def best_commands(output):
    return [shlex.split(line)[2:] for line in output.partition("best settings:\n")[2].splitlines()]


def test_the_search_and_the_report_never_choose_by_a_test_metric(
    train, evaluate, monkeypatch, capsys
):
    def search():
        folder = train(f"{STACKED} hydra.sweeper.trials=14 hydra.sweeper.parallel=12")
        (command,) = best_commands(capsys.readouterr().out)
        return folder, command

    folder, command = search()
    write_json, noise = run_folder.write_json, random.Random(0)

    def write_noise(path, content):
        metrics = content.get("metrics", {})
        metrics |= {name: noise.random() for name in metrics if name != "best/val_auc"}
        write_json(path, content)

    monkeypatch.setattr(run_folder, "write_json", write_noise)
    noisy, noisy_command = search()
    evaluate(noisy)
    true, reported = collect(folder).runs, pd.read_csv(noisy / "report" / "results.csv")
    assert (trials_in(noisy), noisy_command) == (trials_in(folder), command)
    assert shlex.join(command) in (noisy / "report" / "report.html").read_text("utf-8")
    best = true["best/val_auc"].idxmax()
    assert reported["best/test_auc"].idxmax() not in (best, true["best/test_auc"].idxmax())
    assert reported.index[reported["chosen"]].tolist() == [best] and len(reported) == 14
    assert f"q={true['q'][best]}" in command


def test_an_interrupted_search_goes_on_and_more_trials_can_be_added(
    train, results, monkeypatch, tmp_path, capsys
):
    line = f"{STACKED} hydra.sweeper.parallel=2 hydra.sweeper.trials="
    whole = train(f"{line}5")
    assert trials_in(whole)["dataset=ba model=ggva"][0] == {"c": 100, "q": 0.8}

    def stop_in_the_second_round(jobs, run=fit.run):
        if results(tmp_path):
            raise Interrupted(signal.SIGTERM)
        run(jobs)

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(fit, "run", stop_in_the_second_round)
        train(f"{line}5", tmp_path)
    assert "To resume" in capsys.readouterr().err and len(results(tmp_path)) == 2
    assert trials_in(train(f"{line}5", tmp_path)) == trials_in(whole)
    written = {path: path.stat().st_mtime_ns for path in tmp_path.glob("*/result.json")}
    train(f"{line}7", tmp_path)
    assert len(written) == 5 and len(results(tmp_path)) == 7
    assert all(path.stat().st_mtime_ns == time for path, time in written.items())


def test_each_problem_has_a_study_over_its_seeds_and_a_command_that_runs(train, results, capsys):
    line = "-m hydra/sweeper=search hydra/launcher=basic model=heuristic dataset=karate,er seed=0,1"
    folder = train(f"{line} model.score=cn,walk")
    output = capsys.readouterr().out
    runs = pd.json_normalize(results(folder))
    means = runs.groupby(["data.name", "config.model.score"])["metrics.best/val_mrr"].mean()
    assert len(runs) == 8 and "tried all 2 settings" in output
    for name, command in zip(("karate", "er"), commands := best_commands(output), strict=True):
        assert {f"dataset={name}", f"model.score={means[name].idxmax()}"} < set(command)
    again = results(train([*commands[0][:1], "hydra/launcher=basic", *commands[0][1:]]))
    assert sum(r["metrics"]["best/val_mrr"] for r in again) / 2 == means["karate"].max()


def test_a_failed_or_refused_trial_does_not_end_it(train, capsys):
    line = "-m hydra/sweeper=search hydra/launcher=basic dataset=karate trainer.max_epochs=20"
    train(f"{line} divergence=renyi q=0.5,50")
    output = capsys.readouterr().out
    assert "1 of 2 trials failed:\n  q=50: The loss" in output
    assert "q=0.5" in best_commands(output)[0]
    train(f"{line} model=gae encoder=gat encoder.heads=4,5 trainer.max_epochs=1")
    assert "1 of 2 trials failed:\n  encoder.heads=5: " in capsys.readouterr().out
    with pytest.raises(SystemExit, match="Every trial failed"):
        train(f"{line} divergence=renyi q=50,60")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("model.lr=interval(-1,1)", "model.lr must be greater than 0"),
        ("model.latent_dim=interval(4,8)", "model.latent_dim must be a valid integer"),
        ("model.rl=interval(1,2)", "no setting model.rl"),
        ("c=1,2 hydra.sweeper.trials=0", "hydra.sweeper.trials must"),
        ("c=1,2 dataset=graph_file dataset.path=absent.csv", "absent.csv"),
        ("c=1,2 hydra/launcher=slurm_cpu hydra.launcher.wait=false", "needs wait=true"),
    ],
)
def test_a_mistake_is_found_before_any_trial(train, tmp_path, words, message):
    with pytest.raises(SystemExit, match=message):
        train(f"-m hydra/sweeper=search {words}", tmp_path / "out")
    assert not (tmp_path / "out").exists()
