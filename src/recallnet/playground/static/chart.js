// A live line chart of the latest values of one or two series.
import { colour } from "./dom.js";

export class Chart {
  constructor(canvas, most = 300) {
    Object.assign(this, { canvas, most, rows: [] });
    addEventListener("repaint", () => this.paint());
  }

  add(...values) {
    this.show([...this.rows.slice(1 - this.most), values]);
  }

  show(rows) {
    this.rows = rows;
    this.canvas.dataset.points = rows.length;
    this.paint();
  }

  paint() {
    const { canvas, rows } = this;
    const [width, height, left, margin] = [canvas.clientWidth, canvas.clientHeight, 54, 9];
    Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    const context = canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(context, { font: "11px system-ui", textAlign: "right", textBaseline: "middle", lineJoin: "round" });
    const [low, high] = [Math.min(...rows.flat()), Math.max(...rows.flat())];
    for (const [value, y] of [[high, margin], [(high + low) / 2, height / 2], [low, height - margin]]) {
      context.fillStyle = colour("line");
      context.fillRect(left, Math.round(y), width, 1);
      context.fillStyle = colour("muted");
      if (rows.length) context.fillText(String(Number(value.toPrecision(Math.abs(value) < 1000 ? 3 : 6))), left - 6, y);
    }
    const x = (i) => left + (i / Math.max(30, rows.length - 1)) * (width - left - 2);
    const y = (value) => margin + (high > low ? (high - value) / (high - low) : 0.5) * (height - 2 * margin);
    rows[0]?.forEach((_, series) => {
      context.beginPath();
      rows.forEach((row, i) => context.lineTo(x(i), y(row[series])));
      Object.assign(context, { strokeStyle: colour(series ? "muted" : "accent"), lineWidth: series ? 1 : 2 }).stroke();
    });
  }
}
