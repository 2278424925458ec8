// SPDX-License-Identifier: MIT
// Draws the heat map, and picks requests in it by pointer or keyboard.

const CELL_PIXELS = 11;
const BANDS = 24;
const COUNTED_COLOUR = '#8b949e';
const HEAT_HINT = 'Click or drag to pick requests.';
/** Round steps for the time axis: up to 5 s, then as a clock has them. */
const TIME_STEPS = [
	...Array.from({length: 30}, (_, i) => [1, 2, 5][i % 3] * 10 ** Math.floor(i / 3)),
	...[10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200, 86400].map(seconds => seconds * 1e9),
];
/** @type {Record<string, [right: number, up: number]>} */
const MOVES = {
	ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1], Home: [-Infinity, 0],
	End: [Infinity, 0], PageUp: [0, Infinity], PageDown: [0, -Infinity],
};

/** @param {number} share */
function percent(share) {
	return `${100 * Math.min(Math.max(share, 0), 1)}%`;
}

/** @param {Facts} facts @param {Span} time */
function describeTime(facts, time) {
	return time.map(moment => formatMoment(facts, moment, (time[1] - time[0]) / 10)).join(' to ');
}

/** @param {Span} latency */
function describeLatency([least, below]) {
	return `${least ? formatDuration(least) + ' to' : 'under'} ${formatDuration(below)}`;
}

class HeatMap {
	/** @param {Data} data */
	constructor(data) {
		this.data = data;
		this.extent = extentOf(data);
		this.plot = byId('plot');
		this.grid = new HeatGrid(...this.extent, 1, BANDS);
		/** @type {Cell | undefined} under the pointer, or where the keys have led */
		this.cursor = undefined;
		/** @type {Cell | undefined} where a drag, or a move with Shift, began */
		this.anchor = undefined;
		this.plot.addEventListener('pointerdown', event => this.press(event));
		this.plot.addEventListener('pointermove', event => this.point(this.cellAt(event), event.buttons ? this.anchor : undefined));
		this.plot.addEventListener('pointerup', () => this.anchor && this.pick());
		for (const type of ['pointerleave', 'pointercancel'])
			this.plot.addEventListener(type, () => this.point());
		this.plot.addEventListener('blur', () => this.point());
		this.plot.addEventListener('focus', () => {
			if (!this.cursor && this.plot.matches(':focus-visible'))
				this.point(this.grid.slowestCell());
		});
		this.plot.addEventListener('keydown', event => this.type(event));
	}

	/** @param {Uint32Array} filtered @param {View} view */
	draw(filtered, view) {
		const columns = Math.max(Math.floor(this.plot.clientWidth / CELL_PIXELS), 1);

		this.grid = new HeatGrid(parseSpan(view.zoom) ?? this.extent[0], this.extent[1], columns, BANDS);
		this.grid.addRows(this.data, filtered);
		if (countsApply(view))
			this.grid.addCounts(this.data, view);
		this.paint();
		this.drawTimeAxis();
		this.drawLatencyAxis();
		this.drawKey();
		fill(byId('incident-marks'), ...this.data.facts.incidents.map(incident => this.incidentMark(incident)));
		this.point(this.cursor && this.grid.clamp(this.cursor.column, this.cursor.band));
	}

	paint() {
		const grid = this.grid, canvas = /** @type {HTMLCanvasElement} */ (this.plot.firstElementChild);
		const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
		const gap = Math.round(devicePixelRatio);
		/** @param {Float64Array} values @param {number} faintest @param {number} deepest @param {(index: number) => string} colour */
		const paintCells = (values, faintest, deepest, colour) => {
			const most = Math.max(...values);

			values.forEach((value, index) => {
				const {column, band} = grid.cellOf(index);
				const [left, right] = [column, column + 1].map(at => Math.round(at * canvas.width / grid.columns));
				const [bottom, top] = [band, band + 1].map(at => Math.round((1 - at / grid.bands) * canvas.height));

				if (!value)
					return;
				context.clearRect(left, top, right - left, bottom - top);
				context.globalAlpha = faintest + (deepest - faintest) * Math.sqrt(value / most);
				context.fillStyle = colour(index);
				context.fillRect(left, top, right - left - gap, bottom - top - gap);
			});
		};

		canvas.width = this.plot.clientWidth * devicePixelRatio;
		canvas.height = this.plot.clientHeight * devicePixelRatio;
		paintCells(grid.counted, 0.15, 0.7, () => COUNTED_COLOUR);
		paintCells(grid.requests, 0.52, 1, index => this.data.facts.causes[grid.causes[index]].colour);
	}

	drawTimeAxis() {
		const {facts} = this.data, grid = this.grid, length = grid.step * grid.columns;
		const least = length / Math.max(this.plot.clientWidth / 130, 3);
		const step = TIME_STEPS.find(round => round >= least) ?? Math.ceil(least / DAY) * DAY;
		const offset = facts.sinceBegan ?? facts.wallSeconds % 86400 * 1e9 + facts.wallNs;
		const first = Math.ceil((grid.from + offset) / step) * step - offset;

		fill(byId('time-axis'), ...Array.from({length: Math.ceil((grid.from + 0.96 * length - first) / step)}, (_, i) => {
			const label = element('span', '', formatMoment(facts, first + i * step, step));

			label.style.left = percent(grid.across(first + i * step));
			return label;
		}));
	}

	drawLatencyAxis() {
		const [least, most] = this.extent[1], labels = [];

		for (let power = 1; power <= most; power *= 10) {
			for (const latency of most / least < 300 ? [power, 2 * power, 5 * power] : [power]) {
				const label = element('span', '', formatDuration(latency).replace(/\.0+ /, ' '));

				label.style.bottom = percent(this.grid.up(latency));
				if (latency >= least && latency <= most)
					labels.push(label);
			}
		}
		fill(byId('latency-axis'), ...labels);
	}

	drawKey() {
		const {causes, requests, counted} = this.grid, most = Math.max(...requests);
		const present = new Set(causes.filter((_, index) => requests[index]));

		fill(byId('heat-key'),
			...this.data.facts.causes.filter((_, cause) => present.has(cause)).map(causeLabel),
			counted.some(Boolean) && causeLabel({name: 'all that were counted', colour: COUNTED_COLOUR}),
			most > 1 && element('span', '', `deepest: ${formatCount(most)} in a cell`));
	}

	/** @param {Incident} incident */
	incidentMark({start, end}) {
		const mark = element('i');

		mark.hidden = this.grid.across(end) < 0 || this.grid.across(start) > 1;
		mark.style.left = percent(this.grid.across(start));
		mark.style.right = percent(1 - this.grid.across(end));
		return mark;
	}

	/** @param {HTMLElement} box @param {Span} time @param {Span} latency */
	frame(box, time, latency) {
		Object.assign(box.style, {
			left: percent(this.grid.across(time[0])),
			right: percent(1 - this.grid.across(time[1])),
			bottom: percent(this.grid.up(latency[0])),
			top: percent(1 - this.grid.up(latency[1])),
		});
	}

	/** @param {View} view */
	showPick(view) {
		byId('picked').hidden = !parseSpan(view.time) && !parseSpan(view.latency);
		this.frame(byId('picked'), ...pickedSpans(view));
	}

	/** @param {Cell} [cursor] @param {Cell} [anchor] */
	point(cursor, anchor) {
		this.cursor = cursor;
		this.anchor = anchor;
		byId('cursor').hidden = !cursor;
		byId('readout').textContent = cursor ? this.describe(cursor, anchor ?? cursor) : HEAT_HINT;
		if (cursor)
			this.frame(byId('cursor'), ...this.grid.spansOf(cursor, anchor ?? cursor));
	}

	/** @param {Cell} a @param {Cell} b */
	describe(a, b) {
		const [time, latency] = this.grid.spansOf(a, b), view = currentView(), {facts} = this.data;
		const all = facts.counts && countsApply(view) ? `; ${describeCounts(this.data, view, time, latency)}` : '';

		return `${describeTime(facts, time)}, ${describeLatency(latency)}: ${counted(this.grid.requestsIn(a, b), 'request')}${all}`;
	}

	/** @param {PointerEvent} event */
	cellAt(event) {
		const box = this.plot.getBoundingClientRect();

		return this.grid.clamp((event.clientX - box.left) / box.width * this.grid.columns,
			(box.bottom - event.clientY) / box.height * this.grid.bands);
	}

	/** @param {PointerEvent} event */
	press(event) {
		if (event.button)
			return;
		this.plot.setPointerCapture(event.pointerId);
		this.point(this.cellAt(event), this.cellAt(event));
	}

	/** A click on nothing clears the pick. */
	pick() {
		let a = this.cursor, b = this.anchor ?? a;

		if (a && b && this.grid.indexOf(a) == this.grid.indexOf(b))
			a = b = this.grid.nearestFilled(a);
		const [time, latency] = a && b ? this.grid.spansOf(a, b).map(span => span.join('_')) : ['', ''];

		this.point(this.cursor);
		changeView({time, latency, request: ''});
	}

	/** @param {KeyboardEvent} event */
	type(event) {
		const move = MOVES[event.key], from = this.cursor ?? this.grid.slowestCell();

		if (event.altKey || event.ctrlKey || event.metaKey)
			return;
		if (move)
			this.point(this.grid.clamp(from.column + move[0], from.band + move[1]),
				event.shiftKey ? this.anchor ?? from : undefined);
		else if (event.key == 'Enter' || event.key == ' ')
			this.pick();
		else if (event.key == 'Escape')
			changeView({time: '', latency: '', request: ''});
		else
			return;
		event.preventDefault();
	}
}
