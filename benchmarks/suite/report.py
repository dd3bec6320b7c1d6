"""The suite's results as JSON, a table and a plot."""

import collections
import json

HEADER = (
    "| Kind | Name | Envs | Seeds | Library | Steps/s | Ours over it (range) | Compile | Memory |\n"
    "|---|---|---|---|---|---|---|---|---|"
)


def describe(hardware):
    devices = "" if hardware["backend"] == "cpu" else f"{hardware['devices'][0]}; "
    return (
        f"{devices}{hardware['processor']}, cores: {hardware['cores']}; "
        f"Python {hardware['python']}, jax {hardware['jax']}"
    )


def memory(row):
    device = (
        row["device_peak_mb"] and f", and {row['device_peak_mb']:,.0f} MB on the {row['device']}"
    )
    return f"{row['peak_mb']:,.0f} MB{device or ''}"


def line(row):
    cells = [row[name] for name in ("kind", "name", "envs", "seeds")]
    if "error" in row:
        cells += [
            row["library"].replace("jaxrl", "ours"),
            f"not measured: {row['error'].replace('|', '/')}",
            "",
            "",
            "",
        ]
    else:
        library = "ours" if row["library"] == "jaxrl" else f"{row['library']} {row['version']}"
        ratio = "ratio" in row and "{:.3g} ({:.3g}-{:.3g})".format(
            row["ratio"], *row["ratio_range"]
        )
        seconds = row["compile_seconds"] and f"{row['compile_seconds']:.0f} s"
        rate = f"{row['steps_per_second']:,.0f}"
        cells += [library, rate, ratio or "", seconds or "", memory(row)]
    return f"| {' | '.join(map(str, cells))} |"


def write(folder, hardware, rows):
    folder.mkdir(parents=True, exist_ok=True)
    content = json.dumps({"hardware": hardware, "rows": rows}, indent=1)
    (folder / "throughput.json").write_text(content + "\n")
    table = "\n".join([describe(hardware), "", HEADER, *map(line, rows), ""])
    (folder / "throughput.md").write_text(table)


def plot(folder, hardware, rows):
    from matplotlib.figure import Figure  # The kit imports this file before it installs anything.

    rows = [row for row in rows if "error" not in row]
    figure = Figure(figsize=(13, 9), layout="constrained")
    figure.suptitle(describe(hardware))
    (a, b), (c, d) = figure.subplots(2, 2)
    worlds, agents = ([r for r in rows if r["kind"] == k] for k in ("environment", "agent"))
    seeded = {(row["name"], row["envs"]) for row in agents if row["seeds"] > 1}
    _lines(a, "Environments", "envs", [row for row in worlds if row["library"] == "jaxrl"])
    _lines(b, "Agents, with one seed", "envs", [row for row in agents if row["seeds"] == 1])
    _lines(c, "Agents, all seeds", "seeds", [r for r in agents if (r["name"], r["envs"]) in seeded])
    peers = [row for row in rows if "ratio" in row]
    labels = [f"{row['name']} ({row['envs']}) / {row['library']}" for row in peers]
    d.barh(range(len(peers)), [row["ratio"] - 1 for row in peers], left=1, tick_label=labels)
    d.set(title="Our steps/s over each peer's" if peers else "No peers were run", xscale="log")
    d.invert_yaxis()
    figure.savefig(folder / "throughput.png", dpi=90)


def _lines(axes, title, x, rows):
    points = collections.defaultdict(list)
    for row in rows:
        points[row["name"]].append((row[x], row["steps_per_second"]))
    for index, (name, own) in enumerate(points.items()):
        marker = "os^D"[index // 10 % 4]  # The colours repeat after ten.
        axes.loglog(*zip(*sorted(own), strict=True), marker=marker, label=name)
    axes.set(title=title, xlabel=x, ylabel="steps/s")
    axes.grid(alpha=0.3)
    if points:
        axes.legend(fontsize=8, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
