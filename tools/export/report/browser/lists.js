// SPDX-License-Identifier: MIT
// The tables of requests, of their kinds, of culprits and of incidents.

/**
 * Requests that have something in common.
 * @typedef {object} Group
 * @property {number} slowest its row
 * @property {number} count
 * @property {number} failed
 * @property {number} ns the sum of their latencies
 * @property {number} median
 * @property {number} p99
 */

const PAGE_SIZE = 10;

/**
 * Percentiles are by nearest rank.
 * @param {Data} data @param {Uint32Array} chosen slowest first
 * @param {(row: number) => number} groupOf @returns {Group[]} with holes
 */
function groupRows({facts, rows}, chosen, groupOf) {
	/** @type {(Group & {left: number})[]} */
	const groups = [];

	for (let i = 0; i < chosen.length; i++) {
		const row = chosen[i], weight = rows.weight[row];
		const group = groups[groupOf(row)] ??= {slowest: row, count: 0, failed: 0, ns: 0, median: 0, p99: 0, left: 0};

		group.left = group.count += weight;
		group.failed += facts.results[rows.result[row]].failed ? weight : 0;
		group.ns += weight * rows.latency[row];
	}
	for (let i = 0; i < chosen.length; i++) {
		const row = chosen[i], group = groups[groupOf(row)];

		if (100 * group.left >= 99 * group.count)
			group.p99 = rows.latency[row];
		if (2 * group.left >= group.count)
			group.median = rows.latency[row];
		group.left -= rows.weight[row];
	}
	return groups;
}

/** @param {Data} data @param {number} row */
function kindOf({facts, rows}, row) {
	return facts.kinds[rows.kind[row]];
}

/** @param {Data} data @param {number} row */
function resultOf({facts, rows}, row) {
	return facts.results[rows.result[row]];
}

/** @param {Data} data @param {number} row */
function latencyText(data, row) {
	return (resultOf(data, row).lowerBound ? 'over ' : '') + formatDuration(data.rows.latency[row]);
}

/** @param {Result} result */
function statusText(result) {
	return [result.status || (result.failed ? 'failed' : ''), result.marks].filter(Boolean).join(', ');
}

/** @template Item @param {string} title @param {(item: Item) => string} text @returns {Column<Item>} */
function textColumn(title, text) {
	return {title, key: text, cell: item => element('td', '', text(item) || NO_NAME)};
}

/**
 * @template Item
 * @param {string} title @param {(item: Item) => number} key @param {(value: number, item: Item) => Content} show
 * @param {() => number} [most] gives it bars
 * @returns {Column<Item>}
 */
function numberColumn(title, key, show, most) {
	const cell = (/** @type {Item} */ item) => element('td', '', show(key(item), item));

	return {title, key, numeric: true, cell: most ? item => withMeter(cell(item), key(item) / most()) : cell};
}

/** @template Item @param {Data} data @param {(item: Item) => number} rowOf @returns {Column<Item>[]} */
function kindColumns(data, rowOf) {
	const text = (/** @type {Item} */ item) => kindOf(data, rowOf(item)).operation;
	/** @type {Column<Item>} A long one is cut to a line. */
	const operation = {
		title: 'Operation',
		key: text,
		cell: item => Object.assign(element('td', 'operation', text(item) || NO_NAME), {title: text(item)}),
	};

	return [
		...data.facts.kinds.some(kind => kind.operation) ? [operation] : [],
		textColumn('Client', item => kindOf(data, rowOf(item)).client),
		textColumn('Service', item => kindOf(data, rowOf(item)).service),
	];
}

/** @template Item @param {Data} data @param {(item: Item) => number} rowOf @returns {Column<Item>[]} */
function culpritColumns(data, rowOf) {
	const causeOf = (/** @type {Item} */ item) => data.facts.causes[resultOf(data, rowOf(item)).cause];

	return [
		{title: 'Cause', key: item => causeOf(item).name, cell: item => element('td', '', causeLabel(causeOf(item)))},
		textColumn('Culprit', item => resultOf(data, rowOf(item)).culprit),
	];
}

/** @param {Data} data @returns {Column<Group>} */
function slowestColumn(data) {
	const {number, latency} = data.rows;

	return numberColumn('Slowest', group => latency[group.slowest], (_, {slowest}) =>
		number[slowest] ? requestLink(number[slowest], latencyText(data, slowest)) : latencyText(data, slowest));
}

class Lists {
	/** @param {Data} data */
	constructor(data) {
		const options = {rowClass: () => '', pageSize: PAGE_SIZE};
		/** @type {Map<string, number>} */
		const firsts = new Map();

		this.data = data;
		/** The greatest values, to which the bars are drawn. */
		this.most = {latency: 0, count: 0, ns: 0};
		/** Results that differ only in their status have one culprit. */
		this.culpritOfResult = data.facts.results.map(({cause, culprit}) => {
			const key = `${cause} ${culprit}`;

			return firsts.set(key, firsts.get(key) ?? firsts.size).get(key) ?? 0;
		});
		this.requests = new SortedTable(byId('request-table'), this.requestColumns(), {
			...options, sortBy: 'Latency', rowClass: row => data.paths.has(data.rows.number[row]) ? 'request' : 'request bare',
		});
		this.kinds = new SortedTable(byId('kind-table'), this.kindTableColumns(), {...options, sortBy: 'Slowest'});
		this.culprits = new SortedTable(byId('culprit-table'), this.culpritTableColumns(), {...options, sortBy: 'Their time'});
	}

	/** @returns {Column<number>[]} */
	requestColumns() {
		const data = this.data, {facts, rows} = data, statuses = facts.results.map(statusText);
		const itself = (/** @type {number} */ row) => row;
		/** @type {Column<number>} */
		const status = {
			title: 'Status',
			key: row => statuses[rows.result[row]],
			cell: row => element('td', resultOf(data, row).failed ? 'failed' : '', statuses[rows.result[row]]),
		};

		return [
			{...numberColumn('Request', (/** @type {number} */ row) => rows.number[row], number => requestLink(number)), rising: true},
			{...numberColumn('Start', (/** @type {number} */ row) => rows.start[row],
				start => formatMoment(facts, start, Math.min(facts.length / 1000, 1e6))), rising: true},
			numberColumn('Latency', row => rows.latency[row], (_, row) => latencyText(data, row), () => this.most.latency),
			...kindColumns(data, itself),
			...culpritColumns(data, itself),
			...statuses.some(Boolean) ? [status] : [],
		];
	}

	/** @returns {Column<Group>[]} */
	kindTableColumns() {
		const data = this.data;
		const failed = numberColumn('Failed', (/** @type {Group} */ group) => group.failed, formatCount);

		return [
			...kindColumns(data, (/** @type {Group} */ group) => group.slowest),
			numberColumn('Requests', group => group.count, (count, group) => {
				const {operation, service, client} = kindOf(data, group.slowest);

				return filterLink({operation: `"${operation}"`, service: service || NO_NAME, client: client || NO_NAME},
					formatCount(count));
			}, () => this.most.count),
			...data.facts.results.some(result => result.failed) ? [failed] : [],
			numberColumn('Median', group => group.median, formatDuration),
			numberColumn('p99', group => group.p99, formatDuration),
			slowestColumn(data),
		];
	}

	/** @returns {Column<Group>[]} */
	culpritTableColumns() {
		const data = this.data;

		return [
			...culpritColumns(data, (/** @type {Group} */ group) => group.slowest),
			numberColumn('Requests', group => group.count, (count, group) => {
				const {cause, culprit} = resultOf(data, group.slowest);

				return filterLink({cause: data.facts.causes[cause].name, culprit: culprit || NO_NAME}, formatCount(count));
			}),
			numberColumn('Their time', group => group.ns, formatDuration, () => this.most.ns),
			slowestColumn(data),
		];
	}

	/**
	 * Returns how many requests the rows stand for.
	 * @param {Uint32Array} picked slowest first
	 */
	show(picked) {
		const data = this.data, {rows} = data;
		const kinds = groupRows(data, picked, row => rows.kind[row]).filter(Boolean);
		const culprits = groupRows(data, picked, row => this.culpritOfResult[rows.result[row]]).filter(Boolean);

		this.most = {
			latency: rows.latency[picked[0]],
			count: kinds.reduce((most, group) => Math.max(most, group.count), 0),
			ns: culprits.reduce((most, group) => Math.max(most, group.ns), 0),
		};
		this.requests.show(data.listed == data.facts.rows ? picked : picked.filter(row => rows.number[row]));
		this.kinds.show(kinds);
		this.culprits.show(culprits);
		return kinds.reduce((sum, group) => sum + group.count, 0);
	}

	/** @param {number} number of the request whose path is shown */
	mark(number) {
		this.requests.shown.forEach((row, at) =>
			this.requests.body.rows[at].setAttribute('aria-current', String(this.data.rows.number[row] == number)));
	}
}

/** @param {Facts} facts */
function showIncidents(facts) {
	/** @type {Column<Incident>[]} */
	const columns = [
		{...numberColumn('Start', (/** @type {Incident} */ incident) => incident.start, (start, {end}) =>
			filterLink({time: `${start}_${end + 1}`, latency: '', zoom: ''}, formatMoment(facts, start, 1e6))), rising: true},
		numberColumn('Lasted', ({start, end}) => end - start, formatDuration),
		textColumn('Culprit', incident => incident.culprit),
		numberColumn('Victims', incident => incident.victims, formatCount),
		numberColumn('Worst', incident => incident.worst, worst => worst ? requestLink(worst, `request ${worst}`) : NO_NAME),
	];

	if (facts.incidents.length)
		new SortedTable(byId('incident-table'), columns, {rowClass: () => '', pageSize: PAGE_SIZE, sortBy: 'Victims'})
			.show(facts.incidents);
	else
		byId('incidents-section').remove();
}
