// SPDX-License-Identifier: MIT
// Makes elements, and puts numbers into words. A string only ever becomes a text node.
'use strict';

/** @typedef {Node | string | false} Content */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} classes
 * @param {Content[]} contents
 */
function element(tag, classes = '', ...contents) {
	const made = document.createElement(tag);

	if (classes)
		made.className = classes;
	fill(made, ...contents);
	return made;
}

/** @param {Element} parent @param {Content[]} contents of which false and '' are left out */
function fill(parent, ...contents) {
	parent.replaceChildren();
	for (const content of contents)
		if (content)
			parent.append(content);
}

/** @param {string} id */
function byId(id) {
	return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {HTMLElement} target */
function moveFocusTo(target) {
	target.focus({preventScroll: true});
	target.scrollIntoView({block: 'nearest'});
}

/** @param {Cause} cause */
function causeLabel(cause) {
	const swatch = element('i', 'swatch');

	swatch.style.background = cause.colour;
	return element('span', 'cause', swatch, cause.name);
}

/**
 * Puts a bar behind a number.
 * @param {HTMLTableCellElement} cell @param {number} share
 */
function withMeter(cell, share) {
	cell.classList.add('meter');
	cell.style.setProperty('--part', `${100 * (share || 0)}%`);
	return cell;
}

/** @param {number} count */
function formatCount(count) {
	return count.toLocaleString('en');
}

/** @param {number} count @param {string} noun */
function counted(count, noun) {
	return `${formatCount(count)} ${noun}${count == 1 ? '' : 's'}`;
}

const UNITS = ['ns', 'us', 'ms', 's'];

/**
 * Three figures and a unit, as the commands print it.
 * @param {number} ns
 */
function formatDuration(ns) {
	let unit = 0;

	for (; ns >= 999.5 && unit < UNITS.length - 1; unit++)
		ns /= 1000;
	return `${ns.toFixed(unit ? Number(ns < 9.995) + Number(ns < 99.95) : 0)} ${UNITS[unit]}`;
}

/**
 * How many decimals of a unit tell moments apart that are a step apart.
 * @param {number} unit @param {number} step
 */
function decimalsFor(unit, step) {
	return Math.min(Math.max(Math.ceil(Math.log10(unit / step) - 1e-9), 0), 9);
}

/** @param {Facts} facts @param {number} time @param {number} step @returns {[string, string]} date and time of day */
function wallClock(facts, time, step) {
	const ns = facts.wallNs + time, seconds = Math.floor(ns / 1e9);
	const text = new Date((facts.wallSeconds + seconds) * 1000).toJSON() ?? '';
	const fraction = String(Math.floor(ns - seconds * 1e9)).padStart(9, '0').slice(0, decimalsFor(1e9, step));

	return [text.slice(0, 10), text.slice(11, 19) + (fraction && '.' + fraction)];
}

const DAY = 86400e9;

/** @param {Facts} facts @param {number} time @param {number} step the finest difference that is to show */
function formatMoment(facts, time, step) {
	if (facts.sinceBegan === null) {
		const [date, clock] = wallClock(facts, time, step);

		return facts.length > DAY ? `${date.slice(5)} ${clock}` : clock;
	}
	const since = facts.sinceBegan + time;
	const unit = Math.min(Math.floor(Math.log10(facts.sinceBegan + facts.length || 1) / 3), UNITS.length - 1);

	return `${since < 0 ? '' : '+'}${(since / 1000 ** unit).toFixed(decimalsFor(1000 ** unit, step))} ${UNITS[unit]}`;
}
