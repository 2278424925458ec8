// SPDX-License-Identifier: MIT
// A table that sorts by any column, and shows a page at a time however many rows it has.

/**
 * @template Item
 * @typedef {object} Column
 * @property {string} title
 * @property {boolean} [numeric] it is set right, and sorts from the greatest at first
 * @property {boolean} [rising] it sorts from the least at first, though numeric
 * @property {(item: Item) => number | string} key
 * @property {(item: Item) => HTMLTableCellElement} cell
 */

/**
 * The first few items in an order, without sorting the rest. Equal ones keep their places.
 * @template Item
 * @param {ArrayLike<Item>} items @param {number} count
 * @param {(item: Item) => number | string} keyOf @param {number} direction 1 or -1
 */
function firstSorted(items, count, keyOf, direction) {
	/** @typedef {{key: number | string, place: number}} Entry */
	const compare = (/** @type {Entry} */ a, /** @type {Entry} */ b) =>
		a.key < b.key ? -direction : a.key > b.key ? direction : a.place - b.place;
	const prune = () => best.sort(compare).splice(count);
	/** @type {Entry[]} */
	const best = [];
	/** @type {Entry | undefined} */
	let last;

	for (let place = 0; place < items.length; place++) {
		const key = keyOf(items[place]);

		if (last && !(direction > 0 ? key < last.key : key > last.key))
			continue;
		if (best.push({key, place}) >= 2 * count + 100) {
			prune();
			last = best[count - 1];
		}
	}
	prune();
	return best.map(entry => items[entry.place]);
}

/** @template Item */
class SortedTable {
	/**
	 * @param {Element} box
	 * @param {Column<Item>[]} columns
	 * @param {{rowClass: (item: Item) => string, pageSize: number, sortBy?: string}} options
	 */
	constructor(box, columns, options) {
		this.columns = columns;
		this.options = options;
		/** @type {ArrayLike<Item>} */
		this.items = [];
		/** @type {Item[]} those on the page */
		this.shown = [];
		this.sorted = columns.find(column => column.title == options.sortBy);
		this.direction = -1;
		this.first = 0;
		this.headings = columns.map(column => this.heading(column));
		this.body = element('tbody');
		this.place = element('span', 'soft');
		this.previous = this.turner('Previous', -options.pageSize);
		this.next = this.turner('Next', options.pageSize);
		this.pager = element('p', 'pager', this.place, this.previous, this.next);
		this.body.addEventListener('click', followRow);
		fill(box, element('table', 'list', element('thead', '', element('tr', '', ...this.headings)), this.body),
			this.pager);
	}

	/** @param {Column<Item>} column */
	heading(column) {
		const button = element('button', '', column.title);

		button.addEventListener('click', () => {
			this.direction = column == this.sorted ? -this.direction : column.numeric && !column.rising ? -1 : 1;
			this.sorted = column;
			this.show(this.items);
		});
		return element('th', column.numeric ? 'n' : '', button);
	}

	/**
	 * At either end it stays enabled, so that it keeps the focus.
	 * @param {string} text @param {number} step
	 */
	turner(text, step) {
		const button = element('button', '', text);

		button.addEventListener('click', () => {
			if (this.first + step >= 0 && this.first + step < this.items.length)
				this.show(this.items, this.first + step);
		});
		return button;
	}

	/** @param {Item} item */
	row(item) {
		return element('tr', this.options.rowClass(item), ...this.columns.map(column => {
			const cell = column.cell(item);

			cell.dataset.title = column.title;
			cell.classList.toggle('n', Boolean(column.numeric));
			return cell;
		}));
	}

	/** @param {ArrayLike<Item>} items */
	show(items, first = 0) {
		const end = Math.min(first + this.options.pageSize, items.length);

		this.items = items;
		this.first = first;
		this.shown = firstSorted(items, end, this.sorted?.key ?? (() => 0), this.direction).slice(first);
		fill(this.body, ...this.shown.map(item => this.row(item)));
		this.headings.forEach((heading, at) => heading.setAttribute('aria-sort',
			this.columns[at] != this.sorted ? 'none' : this.direction > 0 ? 'ascending' : 'descending'));
		this.pager.hidden = items.length <= this.options.pageSize;
		this.place.textContent = `${formatCount(first + 1)} to ${formatCount(end)} of ${formatCount(items.length)}`;
		this.previous.setAttribute('aria-disabled', String(!first));
		this.next.setAttribute('aria-disabled', String(end == items.length));
	}
}

/**
 * A click in a row is one on its request's link, unless it ends a selection of text.
 * @param {MouseEvent} event
 */
function followRow(event) {
	const target = /** @type {HTMLElement} */ (event.target);
	const link = target.closest('tr')?.querySelector('a.to-request');

	if (link instanceof HTMLElement && !target.closest('a') && getSelection()?.isCollapsed)
		link.click();
}

/**
 * Takes over a table that page.c wrote.
 * @param {Element} box
 */
function sortWrittenTable(box) {
	/** @typedef {{className: string, cells: HTMLTableCellElement[]}} WrittenRow */
	const rows = [...box.querySelectorAll('tr')].map(row => ({className: row.className, cells: [...row.cells]}));
	/** @type {Column<WrittenRow>[]} */
	const columns = rows[0].cells.map((heading, at) => ({
		title: heading.textContent ?? '',
		numeric: heading.matches('.n'),
		key: ({cells}) => heading.matches('.n') ? Number(cells[at].dataset.value) : cells[at].textContent ?? '',
		cell: ({cells}) => {
			const {value, most} = cells[at].dataset;

			return most ? withMeter(cells[at], Number(value) / Number(most)) : cells[at];
		},
	}));

	new SortedTable(box, columns, {rowClass: row => row.className, pageSize: rows.length}).show(rows.slice(1));
}
