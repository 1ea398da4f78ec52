"""The HTML report and the SVG in a browser, on profiles whose figures are known exactly."""

from browsing import browse, each_browser, firefox_in_matrix
from driving import run
from harness import recordings
from harness.recordings import ACTIVE, SECOND, number, signed

SOURCE = 9
PYTHON, LOCK, SLEEP = 1, 5, 7
LONG_NAME = "ReportBuilder." + "collect_rows_and_" * 12 + "finish_7"
FIRST_LINES = {"long": 10, "hog_a": 380, "hog_b": 384, "work": 389, LONG_NAME: 394}


class Scene(recordings.Builder):
    def frame(self, text):
        """Python may also be "name:line:file"."""
        if not text.startswith("[") and text not in self.frames:
            self.frames[text] = len(self.frames)
            name, line, file = f"{text}:app.py".split(":")[:3]
            names = self.string(name), self.string(f"/srv/{file}"), self.string(file)
            lines = signed(int(line)), signed(FIRST_LINES.get(name, 1))
            self.add(recordings.FRAME, *names, 0, 0, *lines, recordings.PYTHON, 0)
        return super().frame(text)

    def live(self, thread, *phases):
        """Each phase is (ticks, frames, category). All threads start together."""
        rows = [
            (thread, self.stack(frames), ACTIVE if category == PYTHON else 0, category, 0)
            for ticks, frames, category in phases
            for _ in range(ticks)
        ]
        times = b"\0" + number(signed(SECOND // self.rate)) * (len(rows) - 1)
        columns = [b"".join(map(number, column)) for column in zip(*rows)]
        self.add(recordings.SAMPLES, len(rows), times, *columns)
        self.ticks = len(rows)

    def convert(self, output):
        output.with_suffix(".pitviper").write_bytes(self.finish())
        result = run("convert", output.with_suffix(".pitviper"), "-o", output)
        assert result.returncode == 0, result.stderr
        return output


@firefox_in_matrix
def test_graph_works_alone_and_inside_another_page(browser, tmp_path):
    scene = Scene()
    scene.live(
        scene.thread(scene.process(100, "python app.py"), 100, "MainThread"),
        (40, "main:1;long:33", PYTHON),
        (30, "main:1;long:330;[gil wait]", PYTHON),
        (15, "main:1;load:5:old (copy)/io.py;" + ";".join(["hog_a:381"] * 60), PYTHON),
        (10, "main:1;[worker: lib (v2)]", PYTHON),
        (5, f"main:1;{LONG_NAME}:395;hog_b:385", PYTHON),
    )
    browse(browser, "flamegraph_use", scene.convert(tmp_path / "out.svg"))


@each_browser
def test_report_finds_shows_and_undoes_what_is_asked(browser, tmp_path):
    scene = Scene()
    process = scene.process(100, "python app.py")
    scene.live(
        scene.thread(process, 100, "MainThread-of-app"),
        (40, "<module>:400;long:33", PYTHON),
        (36, "<module>:400;long:330", PYTHON),
        (24, "<module>:400;long:200;hog_a:381", PYTHON),
    )
    scene.live(
        scene.thread(process, 101, "ThreadPoolExecutor-of-the-report-builder-0_0"),
        (51, "work:390;hog_b:385", PYTHON),
        (49, "work:391", SLEEP),
    )
    scene.live(
        scene.thread(process, 102, "ThreadPoolExecutor-of-the-report-builder-0_1"),
        (25, f"work:390;{LONG_NAME}:395", PYTHON),
        (75, "work:392", LOCK),
    )
    lines = [f"    step({line})" for line in range(1, 401)]
    for name, line in FIRST_LINES.items():
        lines[line - 1] = f"def {name}():"
    scene.add(SOURCE, scene.string("/srv/app.py"), scene.string("\n".join(lines)))
    browse(browser, "report_use", scene.convert(tmp_path / "out.html"))
