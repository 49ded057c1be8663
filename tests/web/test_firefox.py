"""The main path in a second browser."""

from tagweave.web.links import fresh_link
from tests.support.browsing import stored
from tests.support.firefox import CONTROL, ENTER, running_firefox
from tests.support.scenes import HERE, THERE, outline, scene

DROP = """(files) => {
  const dataTransfer = new DataTransfer();
  for (const [name, bytes] of Object.entries(files)) dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, clientY: 400, bubbles: true, cancelable: true }));
}"""


def test_photos_are_dropped_boxed_propagated_reviewed_and_taught(stack, client, library, tmp_path):
    client.libraries.update(library, suggest_only=True)
    with running_firefox(tmp_path / "profile") as firefox:
        firefox.open(fresh_link(stack.data))
        firefox.click("input")
        firefox.type("a", held=CONTROL)
        firefox.type(f"fox{ENTER}")
        firefox.find(".sections")
        firefox.run("(library) => void (location.hash = `#/photos?library=${library}`)", library)
        firefox.find("h2", library)
        firefox.run(DROP, {"a.jpg": list(scene(1, (1, HERE))), "b.jpg": list(scene(2, (1, THERE)))})
        firefox.find(".titles", "2 photos")
        firefox.click(".tray [aria-label=Close]")
        firefox.click(".cell", "a.jpg")

        shown = firefox.find(".canvas")
        scale = shown["width"] / 320
        firefox.drag(*((shown["x"] + x * scale, shown["y"] + y * scale) for x, y in (HERE[:2], HERE[2:])))
        firefox.type(f"emblem{ENTER}")
        firefox.click("button", "Propagate")
        firefox.find(".cell[data-state=suggested] .loaded")
        firefox.type("a", held=CONTROL)
        firefox.type("r")
        firefox.find(".toast", "Rejected")
        firefox.type("z")
        firefox.click("a", "Teach")
        firefox.click("button", "Yes")
        firefox.find("h2", "2 copies found")
        assert firefox.errors == []
    assert stored(client, reviewer="fox") == [("b.jpg", "emblem", "accepted")]
    assert outline(next(client.tags.list("a.jpg")).box) == HERE
