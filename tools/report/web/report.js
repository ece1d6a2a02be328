// Lays out the report that page.c put in the element #data; tools/report/report.h describes it.

function addFindings(findings) {
    const list = element(addSection('Findings'), 'ul', 'card findings');
    findings.forEach((finding, i) => {
        const item = element(list, 'li');
        element(item, 'strong', '', finding.subject === findings[i - 1]?.subject ? '' : finding.subject);
        element(item, 'span', '', finding.text);
        if (finding.try)
            element(item, 'span', 'try', 'Try ', element(null, 'code', '', finding.try));
    });
}

function stateCosts(section, rows) {
    const sentenceOf = ({costs_ns: costs}) => {
        const cost = kind => format(costs[kind], 'ns');
        return `Simulated costs: ${cost('shared_line')} for an atomic access to a cache line that another processor holds, and ${cost('remote_line')} more if that is on another node; ${cost('remote_block')} more for a block of another node’s memory, and a further ${cost('remote_miss')} if it was not prefetched.`;
    };
    for (const sentence of distinct(rows.filter(row => row.costs_ns).map(sentenceOf))) element(section, 'p', 'muted', sentence);
}

function addExperiment({kind, name, simulated, results: rows, knees}) {
    const [usualTitle, drawCharts] = KINDS[kind];
    const title = kind === 'compare' && isScaling(rows) ? 'Scaling' : kind === 'compare' && isService(rows) ? 'A service under load' : usualTitle;
    const section = addSection(simulated ? `${title}, simulated` : title, name);
    section.classList.toggle('simulated', simulated);
    stateCosts(section, rows);
    if (kind === 'scaling') return addProcessorScaling(section, rows);
    const hasHeapCurves = rows.some(isOnHeapCurve);
    if (hasHeapCurves) addHeapCurves(section, rows, knees);
    // A sweep may vary more than the limit.
    if (!hasHeapCurves || kind === 'sweep') drawCharts(section, rows.filter(row => !row.failed));
    if (isService(rows)) addServiceTables(section, rows);
    else addRunTable(section, kind, rows);
}

const report = JSON.parse(document.getElementById('data').textContent);
for (const note of report.notes) element(document.querySelector('main'), 'p', 'note', `Note: ${note}.`);
if (report.findings.length) addFindings(report.findings);
if (report.logs.length) addLogs(report.logs);
report.experiments.forEach(addExperiment);
document
    .querySelector('footer')
    .append(`Made by Harrow ${report.version}, with Chart.js ${Chart.version} (MIT licence).`);
