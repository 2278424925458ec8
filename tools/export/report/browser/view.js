// SPDX-License-Identifier: MIT
// What the reader chose. It lives in the address's fragment, so that links, reload and Back all work.

/** @typedef {[from: number, below: number]} Span */
/**
 * @typedef {object} View
 * @property {string} [operation] a part of it, or the whole in quotes
 * @property {string} [service]
 * @property {string} [client]
 * @property {string} [cause]
 * @property {string} [culprit]
 * @property {string} [path] set: only requests whose path is kept
 * @property {string} [time] picked in the heat map, as "FROM_BELOW"
 * @property {string} [latency] likewise
 * @property {string} [zoom] the time that the heat map shows
 * @property {string} [request] the number of the one whose path is shown
 */

/** Stands for an empty name, in tables and in the fragment. */
const NO_NAME = '-';

/** @returns {View} */
function currentView() {
	return Object.fromEntries([...new URLSearchParams(location.hash.slice(1))].filter(([, value]) => value));
}

/** @param {View} view */
function fragmentOf(view) {
	return '#' + new URLSearchParams(Object.entries(view).filter(([, value]) => value));
}

/**
 * Sends the event "viewchange".
 * @param {View} change @param {boolean} [replace] the history's entry
 */
function changeView(change, replace) {
	const fragment = fragmentOf({...currentView(), ...change});

	if (fragment != fragmentOf(currentView()))
		history[replace ? 'replaceState' : 'pushState'](history.state, '', fragment);
	dispatchEvent(new Event('viewchange'));
}

/** @param {string | undefined} text @returns {Span | undefined} */
function parseSpan(text) {
	const [from, below] = (text ?? '').split('_').map(Number);

	return Number.isFinite(from) && Number.isFinite(below) && from < below ? [from, below] : undefined;
}

/** @param {View} change @param {string} target the id of what then gets the focus @param {string} text */
function viewLink(change, target, text) {
	const link = element('a', '', text);

	link.href = fragmentOf(change.request ? change : {...currentView(), request: '', ...change});
	link.addEventListener('click', event => {
		if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey)
			return;
		event.preventDefault();
		changeView({request: '', ...change});
		moveFocusTo(byId(target));
	});
	return link;
}

/**
 * A click keeps the filters; the link's own address has none.
 * @param {number} number
 */
function requestLink(number, text = String(number)) {
	const link = viewLink({request: String(number)}, 'path', text);

	link.className = 'to-request';
	return link;
}

/** @param {View} change @param {string} text */
function filterLink(change, text) {
	const link = viewLink(change, 'plot', text);

	link.title = 'Show only these';
	return link;
}

/** @param {string | undefined} wanted @param {string} name */
function isNamed(wanted, name) {
	return !wanted || wanted == (name || NO_NAME);
}

/** @param {string} typed @param {string} operation */
function operationMatches(typed, operation) {
	return /^".*"$/.test(typed) ? operation == typed.slice(1, -1) : operation.toLowerCase().includes(typed.toLowerCase());
}

/**
 * The rows that pass the filters, slowest first.
 * @param {Data} data @param {View} view
 */
function filterRows({facts, rows, paths}, view) {
	const kinds = facts.kinds.map(kind => isNamed(view.service, kind.service) && isNamed(view.client, kind.client) &&
		operationMatches(view.operation ?? '', kind.operation));
	const results = facts.results.map(result =>
		isNamed(view.cause, facts.causes[result.cause].name) && isNamed(view.culprit, result.culprit));
	const passed = new Uint32Array(facts.rows);
	let count = 0;

	for (let row = 0; row < facts.rows; row++)
		if (kinds[rows.kind[row]] && results[rows.result[row]] && (!view.path || paths.has(rows.number[row])))
			passed[count++] = row;
	return passed.subarray(0, count);
}

/** @param {View} view @returns {[time: Span, latency: Span]} */
function pickedSpans(view) {
	return [parseSpan(view.time) ?? parseSpan(view.zoom) ?? [-Infinity, Infinity], parseSpan(view.latency) ?? [0, Infinity]];
}

/**
 * Those of the filtered rows that were picked in the heat map.
 * @param {Rows} rows @param {Uint32Array} filtered @param {View} view
 */
function pickRows({start, latency}, filtered, view) {
	const [[from, until], [least, below]] = pickedSpans(view), picked = new Uint32Array(filtered.length);
	let count = 0;

	for (let i = 0; i < filtered.length; i++) {
		const row = filtered[i];

		if (start[row] >= from && start[row] < until && latency[row] >= least && latency[row] < below)
			picked[count++] = row;
	}
	return picked.subarray(0, count);
}

/**
 * The counts of all requests know a service, and nothing else to filter by.
 * @param {View} view
 */
function countsApply(view) {
	return !(view.operation || view.client || view.cause || view.culprit || view.path);
}

/**
 * How many requests were counted in a part of the map. A bucket that lies across its edge may have
 * any of its requests inside.
 * @param {Data} data @param {View} view @param {Span} time @param {Span} latency
 */
function describeCounts({facts, counts}, view, time, latency) {
	let least = 0, most = 0;

	for (let i = 0; i < facts.counts; i++) {
		const start = counts.start[i], end = start + counts.length[i], top = counts.most[i] || Infinity;

		if (end <= time[0] || start >= time[1] || top <= latency[0] || counts.least[i] >= latency[1] ||
		    !isNamed(view.service, facts.countedServices[counts.service[i]]))
			continue;
		most += counts.count[i];
		if (start >= time[0] && end <= time[1] && counts.least[i] >= latency[0] && top <= latency[1])
			least += counts.count[i];
	}
	return `${least == most ? '' : least ? formatCount(least) + ' to ' : 'up to '}${formatCount(most)} counted`;
}
