import json

from tagweave.domain.photos.images import library_folder
from tests.support.scenes import view

SUBJECTS = {"pets": [("chelsea.png", "Cat")], "space": [("rocket.jpg", "rocket"), ("astronaut.png", "astronaut")]}


def test_every_experiment_is_run_and_plotted_with_each_photo_stored_once(stack, stored, run, client, tmp_path):
    tables = {"train": ["photo,group,tags", "bad.jpg,pets,cat"], "test": ["photo,album"], "truth": ["photo,group,tags"]}
    (tmp_path / "bad.jpg").write_bytes(b"no photo")
    for group, subjects in SUBJECTS.items():
        for seed in range(6):
            sample, tag = subjects[seed % len(subjects)]
            name = f"{group}{seed}.jpg"
            (tmp_path / name).write_bytes(view(sample, seed))
            tables["train" if seed < 4 else "truth"].append(f"{name},{group},{tag}")
            tables["test"] += [f"{name},trip to {group}"] * (seed >= 4)
    for name, rows in tables.items():
        (tmp_path / f"{name}.csv").write_text("\n".join(rows))

    models = ["--model", "embedding", "--model", "plsa"]
    done = run("eval", "albums", tmp_path, "--report", tmp_path / "out.html", *models, "--keep", "--json")

    [kept] = [each.library_id for each in client.libraries.list() if each.library_id.startswith("eval-")]
    with stored.reading(kept) as tx:  # its own alone: earlier tests' libraries are still retrained in the background
        folder = stack.data / "blobs" / library_folder(tx.library.uid)
    blobs = [path.name.split("-")[0] for path in stack.blobs() if path.is_relative_to(folder)]
    client.libraries.delete(kept, force=True)
    assert (blobs.count("working.jpg"), blobs.count("words")) == (12, 12)
    assert "bad.jpg" in done.stderr
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    for model in ("embedding", "plsa"):
        own = {line["experiment"]: line for line in lines if line["model"] == model}
        assert len(own) == 13
        assert (own["context"]["map"], own["context"]["group_accuracy"]) == (1, 1)
        assert own["assigned context"]["group_accuracy"] == 1
        assert own["cross-group"]["group_accuracy"] == own["no context"]["group_accuracy"] == 0
        assert round(own["tags only"]["map"], 3) == 0.667  # the two photos of space tie
    page = (tmp_path / "out.html").read_text(encoding="utf-8")
    assert all(
        f"({part})" in page for part in ("figure 6", "figure 7b", "figure 8", "figure 9", "table II", "table IV")
    )


def test_untrained_tagging_is_scored_with_no_training_photo_sent(word_stack, tmp_path):
    subjects = {"chelsea.png": "cat", "rocket.jpg": "rocket", "coffee.png": "coffee"}
    for seed, sample in enumerate(subjects):
        (tmp_path / sample).write_bytes(view(sample, seed))
    (tmp_path / "unsent.jpg").write_bytes(b"no photo")  # the gateway would refuse it, with a note
    (tmp_path / "train.csv").write_text("photo,group,tags\nunsent.jpg,all,cat;rocket;coffee")
    (tmp_path / "test.csv").write_text("\n".join(["photo,album", *(f"{name},trip" for name in subjects)]))
    rows = (f"{name},all,{tag}" for name, tag in subjects.items())
    (tmp_path / "truth.csv").write_text("\n".join(["photo,group,tags", *rows]))

    done = word_stack.call("eval", "albums", tmp_path, "--untrained", "--json")
    refused = word_stack.call("eval", "albums", tmp_path, "--untrained", "--model", "plsa", check=False)

    figures = json.loads(done.stdout)
    assert (figures["experiment"], figures["map"], figures["group_accuracy"]) == ("untrained", 1, None)
    assert round(figures["f"], 3) == 0.5  # all three words are in each photo's top five
    assert "unsent.jpg" not in done.stderr
    assert "leave out --model" in refused.stderr
