// SPDX-License-Identifier: MIT
// Starts the page, and keeps its parts in step with the view.

/** @typedef {'service' | 'client' | 'cause'} Choice */
/** @type {Choice[]} */
const CHOICES = ['service', 'client', 'cause'];
/** Of the latency of a merged row, at most; see rows.c. */
const ROUNDING = 0.032;

/** @param {string} id */
function inputById(id) {
	return /** @type {HTMLInputElement} */ (byId(id));
}

class Explorer {
	/** @param {Data} data */
	constructor(data) {
		this.data = data;
		this.heat = new HeatMap(data);
		this.lists = new Lists(data);
		this.card = new PathCard(data);
		this.filtered = new Uint32Array();
		/** The parts of the view that are on the screen, so that a change redoes no more than it must. */
		this.drawn = {filters: '', pick: '', request: NaN, width: byId('plot').clientWidth};
		showIncidents(data.facts);
		this.setUpFilters();
		this.stateLimits();
		for (const type of ['popstate', 'viewchange'])
			addEventListener(type, () => this.update());
		new ResizeObserver(() => this.resize()).observe(byId('plot'));
		// Sorting and turning pages replace the rows.
		byId('request-table').addEventListener('click', () => this.lists.mark(this.drawn.request));
	}

	setUpFilters() {
		const {facts, paths, total} = this.data, operation = inputById('operation');
		/** @type {Record<Choice, string[]>} */
		const names = {
			service: [...facts.kinds.map(kind => kind.service), ...facts.countedServices],
			client: facts.kinds.map(kind => kind.client),
			cause: facts.results.map(result => facts.causes[result.cause].name),
		};
		let typing = false;

		for (const choice of CHOICES) {
			byId(choice).append(new Option('any', ''));
			for (const name of [...new Set(names[choice].map(text => text || NO_NAME))].sort())
				byId(choice).append(new Option(name, name));
			byId(choice).addEventListener('change', () => changeView({[choice]: inputById(choice).value, request: ''}));
		}
		// All that is typed in one go is one step for Back.
		operation.addEventListener('input', () => {
			changeView({operation: operation.value, request: ''}, typing);
			typing = true;
		});
		operation.addEventListener('blur', () => typing = false);
		addEventListener('popstate', () => typing = false);
		byId('with-path').parentElement?.toggleAttribute('hidden', paths.size == total);
		byId('with-path').addEventListener('change', () =>
			changeView({path: inputById('with-path').checked ? 'kept' : '', request: ''}));
		byId('clear').addEventListener('click', () =>
			changeView(Object.fromEntries(Object.keys(currentView()).map(key => [key, '']))));
		byId('zoom-in').addEventListener('click', () => this.zoom({zoom: currentView().time, time: '', latency: ''}));
		byId('zoom-out').addEventListener('click', () => this.zoom({zoom: ''}));
	}

	/**
	 * The button goes, so the focus needs another place.
	 * @param {View} change
	 */
	zoom(change) {
		changeView(change);
		moveFocusTo(byId('plot'));
	}

	stateLimits() {
		const {facts, paths, total, listed} = this.data;

		fill(byId('limits'), ...[
			facts.onlySlow && 'Only slow requests were explained, and the tables are of those.',
			paths.size < total && `This page keeps the paths of ${formatCount(paths.size)} of its ${counted(total, 'request')}. ` +
				`The others have a grey number${facts.command && `; ${facts.command} --request N shows any of them`}.`,
			listed < total && `The quickest ${formatCount(total - listed)} are counted but not listed. Their latencies ` +
				`are off by up to ${100 * ROUNDING}%, and their starts by up to ${formatDuration(facts.mergedNs)}.`,
		].map(text => text && element('p', 'soft', text)));
	}

	/** @param {View} view @param {number} count */
	describePick(view, count) {
		const {facts, rows, total, listed} = this.data, [time, latency] = pickedSpans(view);
		const ofTime = time[1] < Infinity, ofLatency = latency[1] < Infinity;
		const slowestMerged = listed < total ? rows.latency[rows.number.indexOf(0)] * (1 + ROUNDING) : -1;
		const rounded = (ofTime || ofLatency) && latency[0] <= slowestMerged;

		fill(byId('found'),
			element('b', '', `${rounded ? 'About ' : ''}${count == total && !rounded ? '' : formatCount(count) + ' of '}` +
				counted(total, facts.onlySlow ? 'explained request' : 'request')),
			ofTime && `, from ${describeTime(facts, time)}`,
			ofLatency && `, taking ${describeLatency(latency)}`,
			view.culprit ? `, with the culprit ${view.culprit}` : '',
			facts.counts > 0 && (countsApply(view) ? `; ${describeCounts(this.data, view, time, latency)}` :
				'; the counts of all requests go by service only'));
		byId('zoom-in').hidden = !parseSpan(view.time);
		byId('zoom-out').hidden = !view.zoom;
	}

	update() {
		const view = currentView(), {rows} = this.data, drawn = this.drawn;
		const filters = fragmentOf({...view, time: '', latency: '', request: ''}), pick = fragmentOf({...view, request: ''});

		for (const id of /** @type {(keyof View)[]} */ (['operation', ...CHOICES]))
			inputById(id).value = view[id] ?? '';
		inputById('with-path').checked = Boolean(view.path);
		if (filters != drawn.filters) {
			this.filtered = filterRows(this.data, view);
			this.heat.draw(this.filtered, view);
		}
		if (pick != drawn.pick) {
			this.heat.showPick(view);
			this.describePick(view, this.lists.show(pickRows(rows, this.filtered, view)));
		}
		const request = /^[1-9]\d{0,15}$/.test(view.request ?? '') ? Number(view.request) :
			rows.number[this.lists.requests.items[0]] ?? 0;

		if (request != drawn.request)
			this.card.show(request);
		this.lists.mark(request);
		Object.assign(drawn, {filters, pick, request});
	}

	resize() {
		if (byId('plot').clientWidth == this.drawn.width)
			return;
		this.drawn.width = byId('plot').clientWidth;
		this.heat.draw(this.filtered, currentView());
		this.heat.showPick(currentView());
	}
}

/** These links leave the fragment alone, since it holds the view. */
function linkSections() {
	for (const heading of document.querySelectorAll('h2')) {
		const link = element('a', '', heading.textContent ?? '');

		link.href = `#${heading.id}`;
		heading.tabIndex = -1;
		link.addEventListener('click', event => {
			event.preventDefault();
			heading.focus({preventScroll: true});
			heading.scrollIntoView();
		});
		document.querySelector('nav')?.append(link);
	}
}

async function explore() {
	const data = await readData();
	const followRequest = () => currentView().request && moveFocusTo(byId('path'));

	byId('waiting').hidden = true;
	byId('explorer').hidden = false;
	new Explorer(data).update();
	followRequest();
	addEventListener('hashchange', followRequest);
}

async function main() {
	document.querySelectorAll('.written').forEach(sortWrittenTable);
	try {
		if (byId('explorer'))
			await explore();
	} catch (error) {
		Object.assign(byId('waiting'), {hidden: false, className: 'warning', textContent: `The requests cannot be shown: ${error}`});
		throw error;
	} finally {
		linkSections();
		document.querySelector('main')?.removeAttribute('aria-busy');
	}
}

main();
