/* Turns the text of credentials into HTTP headers. Each line is one of
 *
 *     Bearer TOKEN
 *     Basic USER:PASSWORD
 *     NAME: VALUE
 *
 * A colon may follow Bearer or Basic. Blank lines and those that start with # are skipped. No error
 * quotes a line. */
#pragma once

#include <curl/curl.h>

#include "base/cursor.h"
#include "base/error.h"

PV_MUST_CHECK struct pv_error *pv_credentials_apply(struct pv_cursor text, CURL *curl,
                                                    struct curl_slist **headers);

/* Fails if the value holds a control character, with which it could end the header. */
PV_MUST_CHECK struct pv_error *pv_credentials_add_header(struct curl_slist **headers,
                                                         const char *name, const char *value);
