// SPDX-License-Identifier: MIT
// Draws the visible part of the call tree that flame.c wrote, and lets the reader search and zoom.
'use strict';
(() => {
	/**
	 * @typedef {object} Call
	 * @property {number} index
	 * @property {number} depth
	 * @property {number} start
	 * @property {number} samples its width
	 * @property {number[]} counts of its samples, in each profile of the graph
	 * @property {number} kind
	 * @property {string} name
	 * @property {string} image
	 * @property {Call | undefined} caller
	 * @property {Call[]} callees
	 * @property {boolean} [hit] by the search
	 * @property {boolean} [underHit]
	 */
	const ROW = 18;
	const box = /** @type {HTMLElement} */ (document.currentScript?.parentNode);
	const part = (/** @type {string} */ selector) => /** @type {HTMLElement} */ (box.querySelector(selector));
	const lines = (/** @type {string} */ selector) => (part(selector).textContent ?? '').split('\n');
	const plot = part('.flame-plot'), search = /** @type {HTMLInputElement} */ (part('input'));
	const calls = readCalls();
	/** @type {Map<Call, HTMLElement>} */
	const cells = new Map();
	/** @type {WeakMap<EventTarget, Call>} */
	const callOfCell = new WeakMap();
	let zoomed = calls[history.state?.zoomed] ?? calls[0];

	function readCalls() {
		const texts = lines('.flame-texts');
		const /** @type {Call[]} */ all = [], /** @type {Call[]} */ path = [];

		for (const line of lines('.flame-calls').filter(Boolean)) {
			const [depth, start, samples, kind, name, image, ...sides] = line.split(' ').map(Number);
			const caller = path[depth - 1];

			path[depth] = {
				index: all.length, depth, start, samples, kind, name: texts[name], image: texts[image],
				counts: sides.length ? sides : [samples], caller, callees: [],
			};
			caller?.callees.push(path[depth]);
			all.push(path[depth]);
		}
		return all;
	}

	const callAt = (/** @type {EventTarget | null} */ target) => callOfCell.get(target ?? box);
	const about = (/** @type {Call} */ call) => `${call.name} (${share(call.counts)}) ${call.image}`;

	/** @param {number[]} counts */
	function share(counts) {
		const texts = counts.map((count, side) =>
			`${count.toLocaleString('en')} ${box.dataset.unit}${count == 1 ? '' : 's'}, ` +
			`${(100 * count / (calls[0].counts[side] || 1)).toFixed(2)}%`);

		return texts.length > 1 ? `A: ${texts[0]}; B: ${texts[1]}` : texts[0];
	}

	/** @param {Call} call @param {number} left @param {number} width in percent */
	function addCell(call, left, width) {
		const cell = plot.appendChild(document.createElement('div'));

		cell.className = `flame-${call.kind}`;
		cell.classList.toggle('flame-hit', !!call.hit);
		cell.classList.toggle('flame-above', call.depth < zoomed.depth);
		Object.assign(cell.style, {left: left + '%', width: width + '%', top: call.depth * ROW + 'px'});
		Object.assign(cell, {title: about(call), role: 'button', tabIndex: -1});
		if (width > 1.5)
			Object.assign(cell, {textContent: call.name, tabIndex: 0});
		cells.set(call, cell);
		callOfCell.set(cell, call);
	}

	function draw() {
		const least = zoomed.samples / 2000, unit = 100 / (zoomed.samples || 1);
		const focused = callAt(document.activeElement), above = [], waiting = [zoomed];
		let rows = 0;

		cells.clear();
		plot.replaceChildren();
		for (let call = zoomed.caller; call; call = call.caller)
			above.unshift(call);
		for (const call of above)
			addCell(call, 0, 100);
		for (let call = waiting.pop(); call; call = waiting.pop()) {
			addCell(call, (call.start - zoomed.start) * unit, call.samples * unit);
			rows = Math.max(rows, call.depth + 1);
			waiting.push(...call.callees.filter(callee => callee.samples >= least).reverse());
		}
		plot.style.height = rows * ROW + 'px';
		if (focused)
			(cells.get(focused) ?? cells.get(zoomed))?.focus();
	}

	/**
	 * Names hold [, +, ( and *, so text comes first. Alone, [...] is always a name.
	 * @param {string} typed
	 * @returns {[(name: string) => boolean, string]}
	 */
	function matcher(typed) {
		const text = typed.toLowerCase();
		const contains = (/** @type {string} */ name) => name.toLowerCase().includes(text);

		if (/^\[[^\]]*\]$/.test(typed) || calls.some(call => contains(call.name)))
			return [contains, ''];
		try {
			const pattern = new RegExp(typed, 'i');

			return [name => pattern.test(name), ', as a regular expression'];
		} catch {
			return [contains, ''];
		}
	}

	function find() {
		const typed = search.value.trim(), [matches, how] = matcher(typed);
		let sums = calls[0].counts.map(() => 0);

		for (const call of calls) {
			call.hit = Boolean(typed && call.caller && matches(call.name));
			call.underHit = call.caller?.hit || call.caller?.underHit;
			if (call.hit && !call.underHit)
				sums = sums.map((sum, side) => sum + call.counts[side]);
		}
		part('.flame-found').textContent = typed ? `Matched ${share(sums)}${sums.some(Boolean) ? how : ''}` : '';
		draw();
	}

	/** @param {Call | undefined} call */
	function zoom(call) {
		if (!call || call == zoomed)
			return;
		zoomed = call;
		draw();
		history.pushState({zoomed: call.index}, '');
	}

	/** @param {Call} call @param {number} step */
	function neighbour(call, step) {
		const row = [...cells.keys()].filter(other => other.depth == call.depth);

		return row[row.indexOf(call) + step];
	}

	const widest = (/** @type {Call[]} */ list) =>
		list.filter(call => cells.has(call)).sort((a, b) => b.samples - a.samples)[0];
	const focus = (/** @type {Call | undefined} */ call) => call && cells.get(call)?.focus();
	/** @type {Record<string, (call: Call) => void>} */
	const keys = {
		Enter: zoom,
		' ': zoom,
		Backspace: () => zoom(zoomed.caller),
		Escape: () => zoom(calls[0]),
		ArrowUp: call => focus(call.caller),
		ArrowDown: call => focus(widest(call.callees)),
		ArrowLeft: call => focus(neighbour(call, -1)),
		ArrowRight: call => focus(neighbour(call, 1)),
	};

	plot.addEventListener('click', event => zoom(callAt(event.target)));
	plot.addEventListener('keydown', event => {
		const call = callAt(event.target);

		if (!keys[event.key] || !call || event.altKey || event.ctrlKey || event.metaKey)
			return;
		event.preventDefault();
		keys[event.key](call);
	});
	for (const type of ['mouseover', 'focusin']) {
		plot.addEventListener(type, event => {
			const call = callAt(event.target);

			if (call)
				part('.flame-info').textContent = about(call);
		});
	}
	// A link within the page makes an entry with no state, which keeps the zoom.
	addEventListener('popstate', event => {
		zoomed = calls[event.state?.zoomed] ?? zoomed;
		history.replaceState({zoomed: zoomed.index}, '');
		draw();
	});
	part('button').addEventListener('click', () => zoom(calls[0]));
	search.addEventListener('input', find);
	draw();
	history.replaceState({zoomed: zoomed.index}, '');
})();
