// SPDX-License-Identifier: MIT
// The cells of the heat map: columns of equal time, and bands of latency on a logarithmic scale.

/** @typedef {{column: number, band: number}} Cell */

/** An open bucket is drawn as if its bounds were this factor apart. */
const OPEN_BUCKET = 2;

/** @param {Counts} counts @param {number} i @returns {Span} */
function drawnBucket(counts, i) {
	const least = Math.max(counts.least[i] || counts.most[i] / OPEN_BUCKET, 1);

	return [least, counts.most[i] > least ? counts.most[i] : least * OPEN_BUCKET];
}

/**
 * What holds all requests, so that no filter moves the axes.
 * @param {Data} data @returns {[time: Span, latency: Span]}
 */
function extentOf({facts, rows, counts}) {
	let first = 0, last = facts.length, least = rows.latency[facts.rows - 1] ?? Infinity, most = rows.latency[0] ?? 0;

	for (let row = 0; row < facts.rows; row++) {
		first = Math.min(first, rows.start[row]);
		last = Math.max(last, rows.start[row] + 1);
	}
	for (let i = 0; i < facts.counts; i++) {
		const [bottom, top] = drawnBucket(counts, i);

		first = Math.min(first, counts.start[i]);
		last = Math.max(last, counts.start[i] + counts.length[i]);
		least = Math.min(least, bottom);
		most = Math.max(most, top);
	}
	least = Math.max(Math.min(least, most) / 1.3, 1);
	return [[first, Math.max(last, first + 1)], [least, Math.max(most * 1.3, least * 10)]];
}

class HeatGrid {
	/**
	 * All edges are whole nanoseconds, so that a pick holds just the requests that its cells show.
	 * @param {Span} time @param {Span} latency @param {number} columns at most @param {number} bands
	 */
	constructor(time, latency, columns, bands) {
		this.from = Math.floor(time[0]);
		this.step = Math.ceil((time[1] - this.from) / columns);
		this.columns = Math.ceil((time[1] - this.from) / this.step);
		this.bands = bands;
		this.least = latency[0];
		this.logRange = Math.log(latency[1] / latency[0]);
		this.edges = Array.from({length: bands + 1}, (_, band) =>
			band && Math.ceil(this.least * Math.exp(this.logRange * band / bands)));
		/** For each cell: its requests, the cause that most of them have, and its share of the counts. */
		this.requests = new Float64Array(this.columns * bands);
		this.causes = new Uint8Array(this.columns * bands);
		this.counted = new Float64Array(this.columns * bands);
	}

	/** @param {Cell} cell */
	indexOf({column, band}) {
		return band * this.columns + column;
	}

	/** @param {number} index @returns {Cell} */
	cellOf(index) {
		return {column: index % this.columns, band: Math.floor(index / this.columns)};
	}

	/** @param {number} column @param {number} band @returns {Cell} the nearest that there is */
	clamp(column, band) {
		return {
			column: Math.min(Math.max(Math.floor(column), 0), this.columns - 1),
			band: Math.min(Math.max(Math.floor(band), 0), this.bands - 1),
		};
	}

	/**
	 * From 0 at the left to 1 at the right.
	 * @param {number} time
	 */
	across(time) {
		return (time - this.from) / (this.step * this.columns);
	}

	/**
	 * From 0 at the bottom to 1 at the top.
	 * @param {number} latency
	 */
	up(latency) {
		return Math.log(Math.max(latency, this.least) / this.least) / this.logRange;
	}

	/** @param {Cell} a @param {Cell} b opposite corners @returns {[time: Span, latency: Span]} */
	spansOf(a, b) {
		const timeOf = (/** @type {number} */ column) => this.from + column * this.step;

		return [
			[timeOf(Math.min(a.column, b.column)), timeOf(Math.max(a.column, b.column) + 1)],
			[this.edges[Math.min(a.band, b.band)], this.edges[Math.max(a.band, b.band) + 1]],
		];
	}

	/** @param {Cell} a @param {Cell} b opposite corners */
	requestsIn(a, b) {
		let sum = 0;

		for (let band = Math.min(a.band, b.band); band <= Math.max(a.band, b.band); band++)
			for (let column = Math.min(a.column, b.column); column <= Math.max(a.column, b.column); column++)
				sum += this.requests[this.indexOf({column, band})];
		return sum;
	}

	/** @param {Data} data @param {Uint32Array} filtered slowest first */
	addRows({facts, rows}, filtered) {
		const causes = facts.causes.length, byCause = new Float64Array(this.requests.length * causes);

		for (let i = 0, band = this.bands - 1; i < filtered.length; i++) {
			const row = filtered[i], column = Math.floor((rows.start[row] - this.from) / this.step);

			if (column < 0 || column >= this.columns)
				continue;
			while (rows.latency[row] < this.edges[band])
				band--;
			const cell = band * this.columns + column, cause = facts.results[rows.result[row]].cause;

			this.requests[cell] += rows.weight[row];
			byCause[cell * causes + cause] += rows.weight[row];
			if (byCause[cell * causes + cause] > byCause[cell * causes + this.causes[cell]])
				this.causes[cell] = cause;
		}
	}

	/**
	 * Spreads each count evenly over the cells that its bucket covers.
	 * @param {Data} data @param {View} view
	 */
	addCounts({facts, counts}, view) {
		const wanted = facts.countedServices.map(service => isNamed(view.service, service));

		for (let i = 0; i < facts.counts; i++) {
			if (!wanted[counts.service[i]])
				continue;
			const left = (counts.start[i] - this.from) / this.step, right = left + counts.length[i] / this.step;
			const [bottom, top] = drawnBucket(counts, i).map(latency => this.up(latency) * this.bands);
			const density = counts.count[i] / ((right - left) * (top - bottom));

			for (let band = Math.floor(bottom); band < Math.min(top, this.bands); band++)
				for (let column = Math.max(Math.floor(left), 0); column < Math.min(right, this.columns); column++)
					this.counted[band * this.columns + column] += density *
						(Math.min(right, column + 1) - Math.max(left, column)) *
						(Math.min(top, band + 1) - Math.max(bottom, band));
		}
	}

	/**
	 * A lone request is a small target, so a click beside it counts.
	 * @param {Cell} cell
	 */
	nearestFilled(cell) {
		for (const [right, up] of [[0, 0], [-1, 0], [1, 0], [0, 1], [0, -1], [-1, 1], [1, 1], [-1, -1], [1, -1]]) {
			const near = this.clamp(cell.column + right, cell.band + up);

			if (this.requests[this.indexOf(near)])
				return near;
		}
		return this.counted[this.indexOf(cell)] ? cell : undefined;
	}

	slowestCell() {
		let index = this.requests.length - 1;

		while (index && !this.requests[index])
			index--;
		return this.cellOf(index);
	}
}
