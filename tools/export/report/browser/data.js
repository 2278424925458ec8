// SPDX-License-Identifier: MIT
// Reads what report.c wrote. Times are nanoseconds from the page's start.

/** @typedef {{name: string, colour: string}} Cause */
/** @typedef {{client: string, service: string, operation: string}} Kind */
/** @typedef {{cause: number, failed: boolean, lowerBound: boolean, marks: string, culprit: string, status: string}} Result */
/** @typedef {{start: number, end: number, culprit: string, victims: number, worst: number}} Incident */
/** @typedef {[name: string, file: string, line: number, kernel: boolean]} Frame */
/**
 * A text or a stack in these two is an index into the facts' texts or stacks.
 * @typedef {[depth: number, offset: number, ns: number, cause: number, text: number, request: number,
 *     operation: number, stack: number]} Bar
 * @typedef {[number: number, parent: number, culpritRequest: number, title: number, verdict: number,
 *     payload: number, remarks: number[], bars: Bar[]]} Path
 */
/**
 * @typedef {object} Facts
 * @property {number} length of the time that the page covers
 * @property {number} wallSeconds with wallNs, the wall clock at its start
 * @property {number} wallNs
 * @property {number | null} sinceBegan how far into the recording it starts; null shows times of day
 * @property {boolean} onlySlow
 * @property {string} command
 * @property {number} rows
 * @property {number} mergedNs by how much the start of a merged request may be off
 * @property {number} counts
 * @property {string[]} countedServices
 * @property {Cause[]} causes
 * @property {Kind[]} kinds
 * @property {Result[]} results
 * @property {Incident[]} incidents
 * @property {Path[]} paths
 * @property {string[]} texts
 * @property {Frame[][]} stacks
 */
/**
 * Columns, slowest first. A row with the number 0 stands for as many merged requests as its weight.
 * @typedef {Record<'number' | 'start' | 'latency' | 'weight' | 'kind' | 'result', Float64Array>} Rows
 */
/**
 * Columns of the counts of all requests. A `most` of 0 is no bound.
 * @typedef {Record<'start' | 'length' | 'least' | 'most' | 'count' | 'service', Float64Array>} Counts
 */
/** @typedef {{facts: Facts, rows: Rows, counts: Counts, paths: Map<number, Path>, total: number, listed: number}} Data */

class ColumnReader {
	/** @param {Uint8Array} bytes */
	constructor(bytes) {
		this.bytes = bytes;
		this.at = 0;
	}

	/**
	 * Varints.
	 * @param {number} count
	 */
	values(count) {
		const column = new Float64Array(count), bytes = this.bytes;
		let at = this.at;

		for (let i = 0; i < count; i++) {
			let value = 0, scale = 1;

			for (; bytes[at] & 0x80; scale *= 0x80)
				value += (bytes[at++] & 0x7f) * scale;
			column[i] = value + bytes[at++] * scale;
		}
		this.at = at;
		return column;
	}

	/**
	 * Each is the difference to the one before, with its sign in the lowest bit.
	 * @param {number} count
	 */
	sums(count) {
		const column = this.values(count);

		for (let i = 0, sum = 0; i < count; i++) {
			const size = Math.floor(column[i] / 2);

			sum += column[i] == 2 * size ? size : -size;
			column[i] = sum;
		}
		return column;
	}
}

/** @param {string} base64 */
async function unpack(base64) {
	/** @type {new (format: string) => TransformStream} TypeScript 4.8 does not know it. */
	const Inflater = Reflect.get(window, 'DecompressionStream');
	const text = atob(base64), bytes = new Uint8Array(text.length);

	for (let i = 0; i < text.length; i++)
		bytes[i] = text.charCodeAt(i);
	return new Uint8Array(await new Response(new Response(bytes).body?.pipeThrough(new Inflater('deflate'))).arrayBuffer());
}

/**
 * The indexes of whole numbers, greatest first, and equal ones in their order. For a million, this
 * radix sort takes a tenth of the time of sort() with a function.
 * @param {Float64Array} values
 */
function descendingOrder(values) {
	const RADIX = 1 << 16, count = values.length, digits = new Uint16Array(count);
	let order = new Uint32Array(count), next = new Uint32Array(count), greatest = 0;

	for (let i = 0; i < count; i++) {
		order[i] = i;
		greatest = Math.max(greatest, values[i]);
	}
	for (let scale = 1; scale <= greatest; scale *= RADIX) {
		const places = new Uint32Array(RADIX + 1);

		for (let i = 0; i < count; i++) {
			digits[i] = ~(values[i] / scale);
			places[digits[i] + 1]++;
		}
		for (let digit = 1; digit < RADIX; digit++)
			places[digit] += places[digit - 1];
		for (let i = 0; i < count; i++)
			next[places[digits[order[i]]]++] = order[i];
		[order, next] = [next, order];
	}
	return order;
}

/** @param {Float64Array} column @param {Uint32Array} order */
function reordered(column, order) {
	const result = new Float64Array(order.length);

	for (let i = 0; i < order.length; i++)
		result[i] = column[order[i]];
	return result;
}

/** @param {ColumnReader} reader @param {number} count @returns {Rows} */
function readRows(reader, count) {
	const number = reader.sums(count), start = reader.sums(count), latency = reader.values(count);
	const order = descendingOrder(latency);

	return {
		number: reordered(number, order),
		start: reordered(start, order),
		latency: reordered(latency, order),
		weight: reordered(reader.values(count), order),
		kind: reordered(reader.values(count), order),
		result: reordered(reader.values(count), order),
	};
}

/** @param {ColumnReader} reader @param {number} count @returns {Counts} */
function readCounts(reader, count) {
	return {
		start: reader.sums(count),
		length: reader.values(count),
		least: reader.values(count),
		most: reader.values(count),
		count: reader.values(count),
		service: reader.values(count),
	};
}

/** @returns {Promise<Data>} */
async function readData() {
	const facts = /** @type {Facts} */ (JSON.parse(byId('facts').textContent ?? ''));
	const reader = new ColumnReader(await unpack(byId('columns').textContent ?? ''));
	const rows = readRows(reader, facts.rows), counts = readCounts(reader, facts.counts);
	let total = 0, listed = 0;

	for (let row = 0; row < facts.rows; row++) {
		total += rows.weight[row];
		listed += rows.number[row] ? 1 : 0;
	}
	return {facts, rows, counts, total, listed, paths: new Map(facts.paths.map(path => [path[0], path]))};
}
