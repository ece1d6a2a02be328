// A table whose rows are kept from one refresh to the next, so that a click, a selection or the focus survives it.
const {element} = harrow;

/**
 * A column has `title`, `text(item)`, and perhaps `className`, `href(item)` and `isBad(item)`. One in which no row has
 * any text is left out. Returns show(items), which takes a Map and returns the rows under the same keys.
 */
export function addTable(parent, columns) {
    const table = element(parent, 'table');
    const head = element(element(table, 'thead'), 'tr');
    const body = element(table, 'tbody');
    const rows = new Map();
    columns.forEach(({title, className}) => element(head, 'th', className, title));

    function newRow() {
        const row = element(null, 'tr');
        for (const {title, className, href} of columns) {
            const cell = element(row, 'td', className);
            cell.dataset.title = title;
            if (href) element(cell, 'a');
        }
        return row;
    }

    function fill(cell, {text, href, isBad}, item) {
        const holder = href ? cell.firstChild : cell;
        const words = text(item);
        if (holder.textContent !== words) holder.textContent = words;
        if (href) holder.href = href(item);
        cell.classList.toggle('bad', Boolean(isBad?.(item)));
    }

    return items => {
        for (const [key, row] of rows) {
            if (items.has(key)) continue;
            row.remove();
            rows.delete(key);
        }
        [...items].forEach(([key, item], place) => {
            if (!rows.has(key)) rows.set(key, body.insertBefore(newRow(), body.rows[place] ?? null));
            columns.forEach((column, i) => fill(rows.get(key).cells[i], column, item));
        });
        columns.forEach((_, i) => {
            const isEmpty = [...body.rows].every(row => !row.cells[i].textContent);
            for (const row of table.rows) row.cells[i].hidden = isEmpty;
        });
        return rows;
    };
}
