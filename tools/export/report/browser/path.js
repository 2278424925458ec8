// SPDX-License-Identifier: MIT
// Shows one request: its verdict, and its path as a waterfall.

const FRAMES_IN_BRIEF = 4;
/** A kind with fewer requests has no usual latency. */
const MIN_FOR_USUAL = 5;

/**
 * Makes a link of "request N" in a text, or adds one.
 * @param {string} text @param {number} number @returns {Content[]}
 */
function linked(text, number) {
	if (!number)
		return [text];
	const words = `request ${number}`, at = text.search(`${words}\\b`), link = requestLink(number, words);

	return at < 0 ? [`${text} (`, link, ')'] : [text.slice(0, at), link, text.slice(at + words.length)];
}

/** @param {Frame[]} frames innermost first */
function stackDetails(frames) {
	const own = frames.filter(([, , , kernel]) => !kernel), names = (own.length ? own : frames).map(([name]) => name);
	const brief = names.slice(0, FRAMES_IN_BRIEF).join(' < ') + (names.length > FRAMES_IN_BRIEF ? ' < \u2026' : '');

	return element('details', 'stack', element('summary', '', brief),
		element('ol', '', ...frames.map(([name, file, line, kernel]) => {
			const place = [kernel ? '[kernel]' : '', file && line ? `${file}:${line}` : file].filter(Boolean).join(' ');

			return element('li', '', name, place && element('span', 'soft', ` ${place}`));
		})));
}

/** @param {Facts} facts @param {Bar} bar @param {number} latency */
function barRow(facts, [depth, offset, ns, cause, text, request, operation, stack], latency) {
	const bar = element('i'), asked = facts.texts[operation];
	const words = element('td', '', ...linked(facts.texts[text], request),
		!facts.texts[text].includes(asked) && element('code', 'asked', asked),
		stack > 0 && stackDetails(facts.stacks[stack]));

	bar.title = facts.causes[cause].name;
	Object.assign(bar.style, {
		left: percent(offset / latency), width: percent(ns / latency), background: facts.causes[cause].colour,
	});
	words.style.setProperty('--depth', String(depth));
	return element('tr', depth ? 'deep' : '', words, element('td', 'n', formatDuration(ns)),
		element('td', '', element('div', 'lane', bar)));
}

/** @param {Facts} facts @param {Path} path @param {number} latency @returns {Content[]} */
function waterfall(facts, [, parent, culpritRequest, title, verdict, payload, remarks, bars], latency) {
	const present = new Set(bars.map(([, , , cause]) => cause));

	return [
		element('p', 'title', facts.texts[title], ...parent ? [', made for ', requestLink(parent, `request ${parent}`)] : []),
		element('p', 'verdict', ...linked(facts.texts[verdict], culpritRequest)),
		element('table', 'fall', element('tbody', '', ...bars.map(bar => barRow(facts, bar, latency)))),
		element('p', 'key', ...facts.causes.filter((_, cause) => present.has(cause)).map(causeLabel),
			bars.some(([depth]) => depth) &&
				element('span', '', 'Indented rows show what the thread that was waited for did meanwhile.')),
		payload > 0 && element('p', 'soft', 'It began with ', element('code', '', facts.texts[payload])),
		...remarks.map(remark => element('p', 'soft', facts.texts[remark])),
	];
}

/** @param {Facts} facts @param {number} number @param {string} lead */
function commandFor(facts, number, lead) {
	return facts.command && element('p', 'command soft', lead, element('code', '', `${facts.command} --request ${number}`));
}

class PathCard {
	/** @param {Data} data */
	constructor(data) {
		this.data = data;
		/** @type {Map<number, number>} by kind, as they are needed */
		this.medians = new Map();
	}

	/**
	 * 0 if it is not known.
	 * @param {number} kind
	 */
	usual(kind) {
		const {facts, rows} = this.data;

		if (!facts.onlySlow && !this.medians.has(kind)) {
			const ofKind = new Uint32Array(facts.rows);
			let count = 0;

			for (let row = 0; row < facts.rows; row++)
				if (rows.kind[row] == kind)
					ofKind[count++] = row;
			const [group] = groupRows(this.data, ofKind.subarray(0, count), () => 0);

			this.medians.set(kind, group.count < MIN_FOR_USUAL ? 0 : group.median);
		}
		return this.medians.get(kind) ?? 0;
	}

	/** @param {number} row */
	heading(row) {
		const data = this.data, {facts, rows} = data, result = resultOf(data, row);
		const {operation, service} = kindOf(data, row), usual = this.usual(rows.kind[row]);
		const link = element('a', '', `Request ${rows.number[row]}`);

		link.href = fragmentOf({request: String(rows.number[row])});
		return element('div', 'heading',
			element('h3', '', link, ' ', operation && element('code', '', operation)),
			element('p', 'took', element('b', '', latencyText(data, row)), usual > 0 && `, usually ${formatDuration(usual)}`),
			element('p', 'soft', `${service && service + ' \u00b7 '}${wallClock(facts, rows.start[row], 1e3).join(' ')} UTC`,
				statusText(result) && ' \u00b7 ', element('span', result.failed ? 'failed' : '', statusText(result))));
	}

	/** @param {number} number or 0 for none */
	show(number) {
		const data = this.data, {facts, rows} = data, card = byId('path');
		const row = number ? rows.number.indexOf(number) : -1, path = data.paths.get(number);

		card.hidden = !number;
		if (row < 0) {
			fill(card, element('h3', '', `Request ${number}`), element('p', '', 'It is not among the requests that this page lists.'),
				commandFor(facts, number, 'Ask for it with '));
		} else if (path) {
			fill(card, this.heading(row), ...waterfall(facts, path, rows.latency[row]), commandFor(facts, number, 'In a terminal: '));
		} else {
			const {cause, culprit} = resultOf(data, row);

			fill(card, this.heading(row),
				element('p', 'verdict', 'Chiefly ', causeLabel(facts.causes[cause]), culprit && `; the culprit is ${culprit}`),
				element('p', '', 'This page did not keep its path.'), commandFor(facts, number, 'This shows it: '));
		}
	}
}
