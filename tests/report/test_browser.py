"""The page in a real browser, served from this process so that every request is seen."""

import html
import http.server
import json
import os
import re
import shutil
import subprocess
import threading
from pathlib import Path

import pytest

BROWSER = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
FLAGS = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
FLAGS += " --disable-component-update --disable-sync --dump-dom"
pytestmark = pytest.mark.skipif(not BROWSER, reason="chromium is not on PATH")

# Shows each page at a desktop's and a phone's width, and writes down what became of it.
INSPECTOR = """<!doctype html><meta charset="utf-8"><link rel="icon" href="data:,">
FRAMES<pre id="found"></pre><script>
onload = () => found.textContent = JSON.stringify([...document.querySelectorAll("iframe")].map(
  ({contentDocument: page, contentWindow: view}) => {
    const all = (selector, within = page) => [...within.querySelectorAll(selector)];
    const box = element => element.getBoundingClientRect();
    const faults = [];
    for (const table of all("table"))
      if (box(table).right > box(table.parentElement).right + 1) faults.push(table.innerText);
    for (const plot of all("svg")) all("text", plot).forEach((label, at, labels) => {
      const a = box(label), frame = box(plot);
      const cut = a.left < frame.left - 1 || a.right > frame.right + 1
        || a.top < frame.top - 1 || a.bottom > frame.bottom + 1;
      const covered = labels.slice(0, at).map(box).some(b => a.left < b.right - 1
        && b.left < a.right - 1 && a.top < b.bottom - 2 && b.top < a.bottom - 2);
      if (cut || covered) faults.push(label.textContent);
    });
    return {
      faults,
      overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
      tables: all("table").map(table => table.innerText).join(" "),
      labels: all("svg text").map(label => label.textContent),
      active: all("script, img, iframe, object, b b").length,
      fetched: view.performance.getEntriesByType("resource").map(entry => entry.name),
    };
  }));
</script>"""


def inspected(pages, profile):
    """What the inspector found for each page and width, and the paths that were requested."""
    frames = [f'<iframe src="{path}" width="{w}"></iframe>' for path in pages for w in (1200, 360)]
    served, requested = pages | {"/": INSPECTOR.replace("FRAMES", "".join(frames))}, set()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requested.add(self.path)
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(served.get(self.path, "").encode())

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        as_root = ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
        command = [BROWSER, *FLAGS.split(), *as_root, f"--user-data-dir={profile}"]
        address = f"http://127.0.0.1:{server.server_port}/"
        shown = subprocess.run([*command, address], capture_output=True, timeout=120, check=True)
        server.shutdown()
    found = re.search('<pre id="found">(.*?)</pre>', shown.stdout.decode(), re.DOTALL)[1]
    return json.loads(html.unescape(found)), requested


def test_users_text_is_text_and_nothing_is_fetched_or_cut_off(cli, hostile, tmp_path):
    ids, names = hostile
    cli("report", "-i", "out", "-o", "table.html", "--by", "<b>kind")
    terms = ["<script>t</script>", "$y^$", "[blue]", "训龙"]
    Path("terms.txt").write_text("".join(f"{t}\t1\t{at}\n" for at, t in enumerate(terms)), "utf-8")
    cli("report", "-i", "out", "-o", "terms.html", "-d", "terms.txt")
    documents = ["<script>alert(2)</script> 骂人大全", "$x^$ [red] 骂人", "训龙记国语", "训龙记2"]
    text = "--as", "text", "-k", 2, "-o", "text", "--report", "text.html"
    cli("run", "-i", "-", *text, stdin="\n".join(documents))
    # The page's own policy would block a request, and so hide a mistake from this test.
    pages = {
        f"/{name}": re.sub("<meta http-equiv[^>]*>", "", Path(name).read_text("utf-8"), count=1)
        for name in ("table.html", "terms.html", "text.html")
    }

    found, requested = inspected(pages, tmp_path / "profile")

    assert requested == {"/", *pages}
    expected = [(ids[:5], names), (ids[:5], terms), (documents, ["骂人", "训龙"])]
    for at, view in enumerate(found):
        members, columns = expected[at // 2]
        assert (view["fetched"], view["active"], view["faults"], view["overflow"]) == ([], 0, [], 0)
        assert all(text in view["tables"] for text in [*members, *columns])
        assert set(columns) <= set(view["labels"])
    assert "<img src=x>" in found[0]["tables"]
