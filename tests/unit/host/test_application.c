#include "base/alloc.h"
#include "host/application.h"
#include "unit.h"

/* `|` ends a word. */
static const struct {
    const char *command, *name;
    enum pv_application_kind kind;
} cases[] = {
#define OWN PV_APPLICATION_OWN
    {"python3|jobs/train.py|--token|SECRET|", "train.py", OWN},
    {"/v/bin/python3.13t|-uO|-W|ignore|-Xdev|-X|utf8|a.py|", "a.py", OWN},
    {"python2.7|-Q|new|--|-odd.py|", "-odd.py", OWN},
    {"python|--check-hash-based-pycs|never|tool/|", "tool", OWN},
    {"python|-m|http.server|SECRET|", "http.server", OWN},
    {"python|-Bumjson.tool|SECRET|", "json.tool", OWN},
    {"python|-c|SECRET|SECRET|", "", OWN},
    {"python|-ucSECRET|SECRET|", "", OWN},
    {"python|-|SECRET|", "", OWN},
    {"python|||SECRET|", "", OWN},
    {"python|-m|", "", OWN},
    {"python|cut-off", "", OWN},
    {"python|/bin/gunicorn|-w4|-e|SECRET|--preload|shop.wsgi|", "gunicorn: shop.wsgi", OWN},
    {"python|-m|gunicorn|-De|SECRET|--bind=:80|a:make('SECRET')|", "gunicorn: a:make", OWN},
    {"python|/l/gunicorn/__main__.py|--new-flag|--env|SECRET|a:b|", "gunicorn: a:b", OWN},
    {"python|gunicorn|--new-option|SECRET|-c|conf.py|", "gunicorn", OWN},
    {"python|gunicorn|redis://u:SECRET@h|", "gunicorn", OWN},
    {"python|uvicorn|--ssl-keyfile-password|SECRET|--no-access-log|m:app|", "uvicorn: m:app", OWN},
    {"python|-I|-m|uvicorn|--factory|m:make|--port|80|", "uvicorn: m:make", OWN},
    {"python|/bin/celery|-b|amqp://u:SECRET@h|-A|shop|worker|", "celery: shop", OWN},
    {"python|-m|celery|worker|--app=shop.tasks:app|", "celery: shop.tasks:app", OWN},
    {"python|celery|-Ashop|beat|", "celery: shop", OWN},
    {"python|celery|worker|-A|", "celery", OWN},
    {"gunicorn: worker [a:make('SECRET')]||||", "gunicorn: a:make", OWN},
    {"gunicorn: master [gunicorn]|", "gunicorn", OWN},
    {"[celeryd: c@h:MainProcess] -active- (worker -b SECRET -A shop)|", "celery: shop", OWN},
    {"[celeryd: c@h:ForkPoolWorker-1]|", "celery", PV_APPLICATION_RETITLED},
    {"python train.py --token SECRET|", "", PV_APPLICATION_RETITLED},
    {"job --with /usr/bin/python|||", "", OWN},
    {"python-tool|SECRET|", "", PV_APPLICATION_RETITLED},
    {"uwsgi|SECRET|", "", PV_APPLICATION_RETITLED},
    {"", "", PV_APPLICATION_RETITLED},
    {"python|-c|from multiprocessing.spawn import spawn_main; spawn_main()|", "",
     PV_APPLICATION_WORKER},
    {"python|-c|from multiprocessing.forkserver import main; main(3)|", "", PV_APPLICATION_WORKER},
};

UNIT_TEST(test_command_line_gives_the_application_and_no_secret)
{
    for (size_t i = 0; i < PV_COUNT(cases); i++) {
        PV_AUTO_FREE char *words = pv_strdup(cases[i].command);
        for (char *end = words; (end = strchr(end, '|'));)
            *end++ = '\0';
        PV_AUTO(pv_text) name = {0};
        enum pv_application_kind kind =
            pv_application_parse(pv_cursor_over(words, strlen(cases[i].command)), &name);
        ck_assert_msg(strcmp(pv_text_string(&name), cases[i].name) == 0 && kind == cases[i].kind,
                      "%s gave '%s', of kind %d", cases[i].command, pv_text_string(&name), kind);
    }
}
