// Draws each chart that is in view and not drawn yet, in the page's language and colours.
function drawCharts() {
  for (const chart of window.Plotly ? document.querySelectorAll(".chart:has(.no-script)") : []) {
    if (chart.closest("details:not([open])")) continue;
    chart.replaceChildren();
    drawChart(chart);
  }
}

function drawChart(chart) {
  const isKorean = document.documentElement.lang === "ko";
  const isDark = matchMedia("(prefers-color-scheme: dark)").matches;
  // Ink, paper, red, blue and green, each with what stands for it on a dark page.
  const inDark = {"#1b2230": "#e4e8ef", "#ffffff": "#171c26", "#d6303f": "#f2606c", "#2563c9": "#5f9bf5", "#1a8f55": "#3dbb7c"};
  const shade = (colour) => (isDark && inDark[colour]) || colour;
  const {data, layout} = JSON.parse(chart.dataset.figure, (key, value) => {
    if (!key.endsWith("color")) return value;
    return Array.isArray(value) ? value.map(shade) : shade(value);
  });
  const paper = shade("#ffffff");
  // plotly takes the halo of a label from the paper's colour, even where that is transparent.
  Object.assign(layout, {paper_bgcolor: paper + "00", plot_bgcolor: paper + "00", hoverlabel: {bgcolor: paper}});
  for (const name of Object.keys(layout).filter((name) => /^[xy]axis/.test(name))) layout[name].gridcolor = "#8792a530";
  // A heat map fades into the paper. Its strong colours stay, so that the figures on them can be read.
  for (const stop of data.flatMap((trace) => trace.colorscale ?? [])) if (stop[1] === "#ffffff") stop[1] = paper;
  // Candles take the colours of the page's signed figures.
  const [rise, fall] = (isKorean ? ["#d6303f", "#2563c9"] : ["#1a8f55", "#d6303f"]).map(shade);
  for (const trace of data.filter((trace) => trace.type === "candlestick")) {
    trace.increasing = {line: {color: rise, width: 1}, fillcolor: rise};
    trace.decreasing = {line: {color: fall, width: 1}, fillcolor: fall};
  }
  if (isKorean) writeDatesInKorean(data, layout.xaxis);
  chart.style.height = layout.height + "px";
  Plotly.newPlot(chart, data, layout, {responsive: true, displayModeBar: false});
}

function writeDatesInKorean(data, axis) {
  if (axis.type === "category") {
    // Sessions are named 26-06-30 or 06-30, and span less than a year.
    const korean = (name) => String(name).replace(/^(?:\d\d-)?(\d\d)-(\d\d)$/, (_, month, day) => `${+month}월 ${+day}일`);
    for (const trace of data) trace.x &&= trace.x.map(korean);
    if (axis.nticks && innerWidth < 600) axis.nticks = Math.min(axis.nticks, 4);
  } else if (/^\d{4}-\d\d-\d\d/.test(data[0]?.x?.[0])) {
    axis.hoverformat = "%Y년 %-m월 %-d일";
    axis.tickformatstops = [
      {dtickrange: [null, 27 * 86400000], value: "%-m월 %-d일"},
      {dtickrange: [27 * 86400000, "M11"], value: "%y년 %-m월"},
      {dtickrange: ["M11", null], value: "%Y년"},
    ];
    // Over a few days, plotly would mark the hours, and each day would be named more than once.
    const days = data.flatMap((trace) => [trace.x?.[0], trace.x?.at(-1)]).filter(Boolean).map(Date.parse);
    if (Math.max(...days) - Math.min(...days) < 6 * 86400000) axis.dtick = 86400000;
  }
}

drawCharts();
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
  document.querySelectorAll(".chart.js-plotly-plot").forEach(drawChart);
});
