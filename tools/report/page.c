/* See page.h. What came from the user enters the page only as JSON, which the scripts show as text. */
#include "tools/report/page.h"

#include "os/text.h"
#include "tools/report/web.h"

#include <string.h>

/* With no '<' in it, nothing in the data can end its script element. */
static void print_data(FILE *out, const struct report *report) {
    json_object *data = json_object_new_object();
    json_object_object_add(data, "version", json_object_new_string(harrow_version()));
    json_object_object_add(data, "logs", json_object_get(report->logs));
    json_object_object_add(data, "experiments", json_object_get(report->experiments));
    json_object_object_add(data, "findings", json_object_get(report->findings));
    json_object_object_add(data, "notes", json_object_get(report->notes));
    char *text = (char *)json_object_to_json_string_ext(data, JSON_C_TO_STRING_PLAIN);
    text_repair(text);
    for (const char *at = text; *at; at++) {
        if (*at == '<')
            fputs("\\u003c", out);
        else
            fputc(*at, out);
    }
    json_object_put(data);
}

/* Prints the template up to the marker, and returns what follows it. */
static const char *print_until(FILE *out, const char *template, const char *marker) {
    const char *found = strstr(template, marker);
    fwrite(template, 1, (size_t)(found - template), out);
    return found + strlen(marker);
}

void report_print_page(FILE *out, const struct report *report) {
    /* In the order of the template. */
    static const struct {
        const char *marker, *text;
    } parts[] = {
        {"{{style.css}}", web_style_css},        {"{{chart-licence.txt}}", web_chart_licence},
        {"{{chart.min.js}}", web_chart_library}, {"{{charts.js}}", web_charts_js},
        {"{{layout.js}}", web_layout_js},        {"{{logs.js}}", web_logs_js},
        {"{{results.js}}", web_results_js},      {"{{scaling.js}}", web_scaling_js},
        {"{{report.js}}", web_report_js},
    };
    const char *rest = web_report_html;
    for (size_t i = 0; i < sizeof parts / sizeof parts[0]; i++) {
        rest = print_until(out, rest, parts[i].marker);
        fputs(parts[i].text, out);
    }
    rest = print_until(out, rest, "{{data}}");
    print_data(out, report);
    fputs(rest, out);
}
