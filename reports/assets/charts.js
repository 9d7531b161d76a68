// A chart's series and its layout are places in the page's list of series.
class Drawing {
  constructor(holder, series) {
    Object.assign(this, { holder, series, visible: new Map() });
  }

  show(chart) {
    this.holder.hidden = !chart;
    if (!chart) return;
    const stored = (place) => structuredClone(this.series[place]);
    const traces = structuredClone(chart.data);
    for (const trace of traces) {
      for (const key of ["x", "y", "customdata"]) if (key in trace) trace[key] = stored(trace[key]);
      if (this.visible.has(trace.legendgroup)) trace.visible = this.visible.get(trace.legendgroup);
    }
    const layout = stored(chart.layout);
    if (layout.height) this.holder.style.height = `${layout.height}px`;
    // Two neighbouring ticks may both carry a whole date, which takes a third of a phone's width.
    const isDated = layout.xaxis.type !== "category" && /^\d{4}-\d\d-\d\d/.test(traces[0]?.x?.[0]);
    if (isNarrow() && isDated) layout.xaxis.nticks = 3;
    // A swipe has to scroll the page, so only a mouse zooms.
    if (isNarrow() || matchMedia("(any-pointer: coarse)").matches) {
      layout.dragmode = false;
      layout.xaxis.fixedrange = layout.yaxis.fixedrange = true;
    }
    Plotly.newPlot(this.holder, traces, layout, { displayModeBar: false, showTips: false });
    // What a reader hides or shows in the legend stays so for the next choice.
    this.holder.on("plotly_restyle", ([change, places]) =>
      places.forEach((place, i) => this.visible.set(traces[place].legendgroup, change.visible[i])),
    );
  }

  layOut() {
    if (!this.holder.hidden) Plotly.relayout(this.holder, { width: this.holder.clientWidth });
  }
}
