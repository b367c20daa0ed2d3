// Draws each figure.chart from the data that it embeds. The server has worded every number.
for (const figure of document.querySelectorAll("figure.chart")) {
  const series = JSON.parse(figure.querySelector("script").textContent);
  const box = figure.querySelector(".plot");
  const colour = (name) => () => getComputedStyle(figure).getPropertyValue(name);
  const last = series.times.length - 1;
  const failures = series.values.map((value, at) => (series.outcomes[at] === "fail" ? value : null));
  let current = null;

  const read = (at) => {
    if (at === current) return;
    current = at;
    const [time, value, band, outcome] = series.readouts[at];
    const part = (tag, textContent, className = "") => Object.assign(document.createElement(tag), { textContent, className });
    const parts = [part("span", time), part("b", value), part("span", outcome, `badge ${series.outcomes[at]}`)];
    if (band) parts.splice(2, 0, part("span", `expected ${band}`));
    figure.querySelector(".readout").replaceChildren(...parts.flatMap((element) => [element, " "]));
  };

  const tick = (values) => {
    const step = Math.abs(values[1] - values[0]) || 1;
    const largest = Math.max(...values.map(Math.abs));
    const digits = Math.min(21, Math.max(1, Math.ceil(Math.log10(largest / step || 1)) + 2));
    const notation = largest >= 1e5 && digits <= 5 ? "compact" : "standard";
    return values.map(new Intl.NumberFormat("en", { notation, maximumSignificantDigits: digits }).format);
  };
  const date = (seconds, parts) => new Date(seconds * 1000).toLocaleString("en-GB", { timeZone: series.zone, ...parts });
  const timeTick = (seconds, step) => {
    const clock = date(seconds, { hour: "2-digit", minute: "2-digit", second: step < 60 ? "2-digit" : undefined });
    if (step < 86400 && clock !== "00:00") return clock;
    return date(seconds, step < 28 * 86400 ? { day: "numeric", month: "short" } : { month: "short", year: "numeric" });
  };

  // A band has no area at a point whose neighbours have none, as at the first one that was judged.
  const drawLoneBands = ({ ctx, bbox, valToPos }) => {
    ctx.fillStyle = colour("--band")();
    series.uppers.forEach((upper, at) => {
      const x = valToPos(series.times[at], "x", true);
      const lone = upper !== null && (series.uppers[at - 1] ?? series.uppers[at + 1] ?? null) === null;
      if (!lone || x < bbox.left - 1 || x > bbox.left + bbox.width + 1) return;
      const [top, bottom] = [upper, series.lowers[at]].map((bound) => valToPos(bound, "y", true));
      ctx.fillRect(x - 8 * devicePixelRatio, top, 16 * devicePixelRatio, Math.max(bottom - top, 2));
    });
  };

  const font = `12px ${getComputedStyle(figure).fontFamily}`;
  const axis = { font, stroke: colour("--muted"), ticks: { show: false }, grid: { stroke: colour("--rule"), width: 1 } };
  const edge = { stroke: colour("--band"), width: 1, points: { show: false } };
  const dots = (name, size) => ({ size, width: 0, stroke: colour(name), fill: colour(name) });
  const size = () => ({ width: box.clientWidth, height: box.clientHeight });
  const plot = new uPlot(
    {
      ...size(),
      padding: [10, 18, 0, 0],
      legend: { show: false },
      tzDate: (seconds) => uPlot.tzDate(new Date(seconds * 1000), series.zone),
      cursor: { y: false, points: { size: (_, index) => (index === 3 ? 8 : 0) } },
      scales: {
        x: { range: (_, from, to) => (last ? [from, to] : [series.times[0] - 86400, series.times[0] + 86400]) },
        y: { range: series.range },
      },
      axes: [
        { ...axis, size: 30, space: 70, grid: { show: false }, values: (_, times, __, ___, step) => times.map((time) => timeTick(time, step)) },
        { ...axis, space: 32, values: (_, values) => tick(values), size: (_, texts) => 14 + 7.5 * Math.max(2, ...(texts ?? []).map((text) => text.length)) },
      ],
      series: [
        {},
        edge,
        edge,
        { stroke: colour("--accent"), width: 1.75, points: { ...dots("--accent", 4), space: 9 } },
        { stroke: colour("--bad"), paths: () => null, points: { ...dots("--bad", 9), show: true } },
      ],
      bands: [{ series: [1, 2], fill: colour("--band") }],
      hooks: { drawAxes: [drawLoneBands], setCursor: [({ cursor }) => read(cursor.idx ?? series.focus)] },
    },
    [series.times, series.uppers, series.lowers, series.values, failures],
    box,
  );
  read(series.focus);

  box.addEventListener("keydown", (event) => {
    const at = { ArrowLeft: Math.max(0, current - 1), ArrowRight: Math.min(last, current + 1), Home: 0, End: last }[event.key];
    if (at === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    plot.setCursor({ left: plot.valToPos(series.times[at], "x"), top: 1 }, false);
    read(at);
  });
  new ResizeObserver(() => plot.setSize(size())).observe(box);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => plot.redraw());
}
