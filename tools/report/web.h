/* Files for the browser, as strings. cmake/programs.cmake embeds them. */
#ifndef TOOLS_REPORT_WEB_H
#define TOOLS_REPORT_WEB_H

/* For any page. Chart.js may be passed on only together with its licence. */
extern const char web_chart_library[], web_chart_licence[], web_charts_js[], web_style_css[];

extern const char web_report_html[], web_layout_js[], web_logs_js[], web_results_js[], web_scaling_js[],
    web_report_js[];

#endif
