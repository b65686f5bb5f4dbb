// Draws each chart that is in view and not drawn yet, in the page's language and colours.
function drawCharts() {
  const style = getComputedStyle(document.body);
  const isKorean = document.documentElement.lang === "ko";
  const gridcolor = "#8792a530";
  const formats = [
    {dtickrange: [null, "M1"], value: "%-m월 %-d일"},
    {dtickrange: ["M1", "M12"], value: "%y년 %-m월"},
    {dtickrange: ["M12", null], value: "%Y년"},
  ];
  for (const chart of window.Plotly ? document.querySelectorAll(".chart:has(.no-script)") : []) {
    if (chart.closest("details:not([open])")) continue;
    // What was drawn in ink takes the colour of the text, which is light on a dark page.
    const {data, layout} = JSON.parse(chart.dataset.figure.replaceAll("#1b2230", style.color));
    Object.assign(layout, {paper_bgcolor: "#0000", plot_bgcolor: "#0000", hoverlabel: {bgcolor: style.backgroundColor}});
    const isByDate = /^\d{4}-\d\d-\d\d/.test(data[0]?.x?.[0]) && layout.xaxis.type !== "category";
    for (const name of Object.keys(layout).filter((name) => /^[xy]axis/.test(name))) layout[name].gridcolor = gridcolor;
    if (isKorean && isByDate) Object.assign(layout.xaxis, {tickformatstops: formats, hoverformat: "%Y년 %-m월 %-d일"});
    chart.replaceChildren();
    chart.style.height = layout.height + "px";
    Plotly.newPlot(chart, data, layout, {responsive: true, displayModeBar: false});
  }
}
drawCharts();
