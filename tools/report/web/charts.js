// Charts and elements for Harrow's pages, on Chart.js 3 and style.css. It knows nothing of where data comes from,
// and shows every string as text.
//
//     const chart = harrow.chart(parent, {title: 'Heap', type: 'line', x: {unit: 's'}, y: {unit: 'MiB'}});
//     chart.update([{label: 'committed', points: [{x: 0, y: 12}, {x: 1, y: 16}]}]);    // as often as you like
'use strict';

const harrow = (() => {
    const COLOUR_COUNT = 8;
    const MOST_MARKED_POINTS = 40;

    const cssValue = name => getComputedStyle(document.documentElement).getPropertyValue(name).trim();

    /** Appends a new element. Strings among the children become text. */
    function element(parent, tag, className, ...children) {
        const node = document.createElement(tag);
        if (className) node.className = className;
        node.append(...children);
        return parent ? parent.appendChild(node) : node;
    }

    const withUnit = (digits, unit) => digits + (!unit ? '' : unit === '×' || unit === '%' ? unit : `\u00a0${unit}`);

    /** Three significant digits, or all before the point; and more where a narrow range is `magnified`. */
    function format(value, unit, magnified = 1) {
        if (!Number.isFinite(value)) return '–';
        const count = 3 + Math.min(Math.floor(Math.log10(magnified > 1 ? magnified : 1)), 9);
        const digits = Math.abs(value) >= 10 ** (count - 1) ? {maximumFractionDigits: 0} : {maximumSignificantDigits: count};
        return withUnit(value.toLocaleString('en-US', digits), unit);
    }

    /** For a point in time, whose digits matter however large it is: with the decimals that show a `step`. */
    function formatExactly(value, unit, step) {
        const decimals = Math.min(Math.max(Math.ceil(-Math.log10(step) - 1e-3), 0), 9);
        return withUnit(value.toLocaleString('en-US', {minimumFractionDigits: decimals, maximumFractionDigits: decimals}), unit);
    }

    const shorten = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);

    /** Shortens labels by cutting out what they all share at the start, so that they stay distinct. */
    function shortenAll(labels, length) {
        if (labels.every(label => label.length <= length)) return labels;
        const sharedLength = texts => [...texts[0]].findIndex((_, i) => texts.some(text => text[i] !== texts[0][i]));
        const start = Math.max(sharedLength(labels) - 8, 0);
        const cut = labels.map(label => shorten((start ? '…' : '') + label.slice(start), length));
        return new Set(cut).size === new Set(labels).size ? cut : cut.map((label, i) => `${i + 1}. ${label}`);
    }

    const hasRange = point => Number.isFinite(point.low) && point.high > point.low;

    function drawWhisker({ctx, chartArea, scales}, x, point) {
        const halfWidth = 3;
        const ends = [point.low, point.high].map(value => scales.y.getPixelForValue(value));
        const visible = ends.map(y => Math.min(Math.max(y, chartArea.top), chartArea.bottom));
        ctx.beginPath();
        ctx.moveTo(x, visible[0]);
        ctx.lineTo(x, visible[1]);
        for (const y of ends.filter(end => visible.includes(end))) {
            ctx.moveTo(x - halfWidth, y);
            ctx.lineTo(x + halfWidth, y);
        }
        ctx.stroke();
    }

    const whiskers = {
        id: 'whiskers',
        afterDatasetDraw(chart, {index, meta}) {
            const dataset = chart.data.datasets[index];
            chart.ctx.save();
            chart.ctx.lineWidth = 1.25;
            chart.ctx.strokeStyle = meta.type === 'bar' ? cssValue('--text') : dataset.borderColor;
            dataset.data.forEach((point, i) => hasRange(point) && drawWhisker(chart, meta.data[i].x, point));
            chart.ctx.restore();
        },
    };

    const FAILURE_ROW_PX = 10;

    /** A failure has no height, so its cross stands above the plot, in a row for its series. */
    const failureMarks = {
        id: 'failureMarks',
        afterDatasetsDraw(chart) {
            const {ctx, chartArea, data, scales} = chart;
            const failing = data.datasets.filter((dataset, i) => dataset.failures.length && chart.isDatasetVisible(i));
            ctx.save();
            failing.reverse().forEach(({failures, borderColor}, row) => {
                Object.assign(ctx, {strokeStyle: borderColor, lineWidth: 2});
                const cross = {pointStyle: 'crossRot', radius: FAILURE_ROW_PX / 2, borderWidth: 2};
                for (const x of failures)
                    Chart.helpers.drawPoint(ctx, cross, scales.x.getPixelForValue(x), chartArea.top - (row + 1) * FAILURE_ROW_PX);
            });
            ctx.restore();
        },
    };

    // Over a wide range only powers of ten get a tick, and over a narrow one their doubles and halves too.
    function thinLogarithmicTicks(scale) {
        const leadingDigits = scale.max / scale.min > 200 ? '1' : '125';
        const round = scale.ticks.filter(tick => leadingDigits.includes(tick.value.toExponential(0)[0]));
        if (round.length > 1) scale.ticks = round;
    }

    function axisOptions(axis, isX) {
        function tickText(value, _, ticks) {
            if (axis.zooms && ticks.length > 1) return formatExactly(value, axis.unit, ticks[1].value - ticks[0].value);
            return axis.categories ? shortenAll(this.getLabels(), 22)[value] : format(value, axis.unit, this.max / (this.max - this.min));
        }
        const placeTicks = scale => (scale.ticks = axis.ticks.map(value => ({value})));
        const muted = () => cssValue('--muted');
        return {
            type: axis.categories ? 'category' : axis.log ? 'logarithmic' : 'linear',
            ...(axis.categories ? {offset: true} : {beginAtZero: !axis.log && !isX, min: axis.min, max: axis.max}),
            afterBuildTicks: axis.ticks ? placeTicks : axis.log ? thinLogarithmicTicks : undefined,
            title: {display: Boolean(axis.title), text: axis.title, color: muted, padding: 0},
            grid: {display: !isX, drawBorder: false, drawTicks: false, color: () => cssValue('--line')},
            ticks: {
                color: muted,
                padding: 6,
                callback: tickText,
                includeBounds: !axis.zooms, // the ends of a drag are not round
                autoSkipPadding: axis.categories ? 2 : 12,
                ...(axis.categories ? {} : {maxTicksLimit: 7, maxRotation: 0}),
            },
        };
    }

    const noteOf = ({note}) => (note ? `, ${note}` : '');

    function legendWithNotes(chart) {
        const items = Chart.defaults.plugins.legend.labels.generateLabels(chart);
        return items.map(item => ({...item, fillStyle: item.strokeStyle, text: item.text + noteOf(chart.data.datasets[item.datasetIndex])}));
    }

    function chartOptions({type, x, y}) {
        const range = point => (hasRange(point) ? ` (${format(point.low)} to ${format(point.high)})` : '');
        const place = (value, {min, max}) => (x.zooms ? formatExactly(value, x.unit, Math.min(max - min, 1) / 1000) : format(value, x.unit));
        const legendLabels = {usePointStyle: true, boxWidth: 7, boxHeight: 7, padding: 10, generateLabels: legendWithNotes};
        return {
            animation: false,
            maintainAspectRatio: false,
            interaction: {mode: 'nearest', axis: type === 'bar' ? 'x' : 'xy', intersect: false},
            scales: {x: {...axisOptions(x, true), stacked: y.stacked}, y: {...axisOptions(y, false), stacked: y.stacked}},
            plugins: {
                legend: {position: 'bottom', labels: legendLabels},
                tooltip: {
                    callbacks: {
                        title: ([{chart, raw}]) => (x.categories ? raw.x : place(raw.x, chart.scales.x)),
                        label: ({dataset, raw}) => `${dataset.label}: ${format(raw.y, y.unit)}${range(raw)}${noteOf(raw)}`,
                    },
                },
            },
        };
    }

    function toDataset(type, {points, colour, dashed, note, failures = []}, index, label) {
        const ink = cssValue(`--series-${(colour ?? index) % COLOUR_COUNT}`);
        const radius = type === 'scatter' ? 2.25 : points.length <= MOST_MARKED_POINTS && !dashed ? 2.5 : 0;
        const ifRinged = (value, usual) => (points.some(point => point.ringed) ? points.map(point => (point.ringed ? value : usual)) : usual);
        return {
            label,
            note,
            failures,
            data: points,
            borderColor: ink,
            backgroundColor: ink,
            borderWidth: type === 'line' ? 1.75 : 0,
            borderDash: dashed ? [4, 4] : [],
            borderRadius: 2,
            maxBarThickness: 36,
            pointRadius: ifRinged(7, radius),
            pointBackgroundColor: ifRinged('transparent', ink),
        };
    }

    // One very wide range must not flatten the chart, so whiskers may run off the top.
    function roomForWhiskers(points) {
        const highest = key => points.reduce((most, point) => Math.max(most, point[key] || 0), 0);
        return Math.min(highest('high'), 1.5 * highest('y')) || undefined;
    }

    /** Charts that stand in one element share their range. */
    function addZoom({canvas}, whole) {
        const LEAST_DRAG_PX = 8;
        const zoomTo = ({min, max}) => {
            for (const drawing of [...canvas.closest('.grid').querySelectorAll('canvas')].map(Chart.getChart)) {
                Object.assign(drawing.options.scales.x, {min, max});
                drawing.update();
            }
        };
        let startPx;
        canvas.style.cursor = 'zoom-in';
        canvas.style.touchAction = 'pan-y pinch-zoom'; // or the browser takes a finger's drag for itself
        canvas.addEventListener('pointerdown', event => (startPx = event.offsetX));
        canvas.addEventListener('pointerup', ({offsetX}) => {
            const [min, max] = [Math.min, Math.max].map(pick => Chart.getChart(canvas).scales.x.getValueForPixel(pick(startPx, offsetX)));
            if (Math.abs(offsetX - startPx) >= LEAST_DRAG_PX) zoomTo({min: Math.max(min, whole.min), max});
            startPx = undefined;
        });
        canvas.addEventListener('dblclick', () => zoomTo(whole));
    }

    /**
     * Appends a card with an empty chart. `type` is line, bar or scatter. An axis may have `title`, `unit`, `log`,
     * `min`, `max` and the values of its `ticks`; x may instead have `categories: true`, which then come in its `order` or that of the
     * points; or `zooms: true`. With `stacked: true` in y, bars stand on each other.
     * `emptyText` covers a chart that has nothing to show.
     *
     * Returns {update(series)}. A series has `label`, `points`, and perhaps `colour` (a number), `dashed`, a `note`
     * for the legend, and `failures`: the values of x at which it failed.
     * A point has `x` and `y`, and for a whisker `low` and `high`. It may be `ringed`, and have a `note` for its tooltip.
     */
    function chart(parent, {title, subtitle = '', emptyText = '', type, x = {}, y = {}}) {
        const caption = element(null, 'figcaption', '', title, element(null, 'span', '', subtitle));
        const canvas = element(element(element(parent, 'figure', 'card', caption), 'div', 'plot'), 'canvas');
        canvas.setAttribute('role', 'img');
        canvas.setAttribute('aria-label', title);
        Chart.defaults.font.family = getComputedStyle(parent).fontFamily;
        Chart.defaults.font.size = 11;
        const drawing = new Chart(canvas, {type, options: chartOptions({type, x, y}), plugins: [whiskers, failureMarks]});
        let shown = [];

        // Datasets are kept, so that one that was hidden through the legend stays hidden.
        function update(series) {
            shown = series;
            const points = series.flatMap(one => one.points);
            const {data, options} = drawing;
            const labels = shortenAll(series.map(one => String(one.label)), 44);
            data.labels = x.categories ? (x.order ?? [...new Set(points.map(point => point.x))]) : [];
            data.datasets = series.map((one, i) => Object.assign(data.datasets[i] ?? {}, toDataset(type, one, i, labels[i])));
            canvas.parentNode.style.setProperty('--series-count', series.length + series.filter(one => one.note).length);
            if (emptyText && !points.some(point => point.y)) canvas.parentNode.dataset.empty = emptyText;
            else delete canvas.parentNode.dataset.empty;
            options.scales.y.suggestedMax = roomForWhiskers(points);
            const failing = series.filter(one => one.failures?.length).length;
            options.layout.padding = {top: failing && (failing + 1) * FAILURE_ROW_PX};
            options.plugins.legend.display = series.length > 1 || series.some(one => one.note);
            options.plugins.legend.labels.color = cssValue('--text');
            drawing.update();
        }

        const redraw = () => {
            drawing.resize();
            update(shown);
        };
        for (const query of ['(prefers-color-scheme: dark)', 'print']) matchMedia(query).addEventListener('change', redraw);
        if (x.zooms) addZoom(drawing, x);
        return {update};
    }

    return {COLOUR_COUNT, chart, element, format, formatExactly};
})();
