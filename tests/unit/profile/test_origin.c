#include "profile/example.h"
#include "profile/view/origin.h"
#include "unit.h"

static enum pv_origin origin_in(enum pv_frame_kind kind, const char *name, const char *file,
                                const char *my_code)
{
    PV_AUTO(pv_profile) profile = {0};
    example_init(&profile);
    profile.run.my_code = pv_profile_add_string(&profile, my_code);
    struct pv_frame frame = {.name = pv_profile_add_string(&profile, name),
                             .file = pv_profile_add_string(&profile, file),
                             .kind = kind};
    return pv_origin_of(&profile, &frame);
}

static enum pv_origin origin_of(const char *file)
{
    return origin_in(PV_FRAME_PYTHON, "f", file, "");
}

UNIT_TEST(test_path_tells_whose_python_code_it_is)
{
    ck_assert_int_eq(origin_of("/srv/lib/pythonic/app.py"), PV_ORIGIN_PROGRAM);
    ck_assert_int_eq(origin_of("<string>"), PV_ORIGIN_PROGRAM);
    ck_assert_int_eq(origin_of("/v/lib/python3.9/site-packages/a.py"), PV_ORIGIN_PACKAGE);
    ck_assert_int_eq(origin_of("/usr/lib/python3/dist-packages/a.py"), PV_ORIGIN_PACKAGE);
    ck_assert_int_eq(origin_of("/usr/lib/python3.13t/json/a.py"), PV_ORIGIN_STANDARD_LIBRARY);
    ck_assert_int_eq(origin_of("<frozen runpy>"), PV_ORIGIN_STANDARD_LIBRARY);
}

UNIT_TEST(test_path_tells_whose_ruby_and_javascript_it_is)
{
    static const struct {
        const char *file, *my_code;
        enum pv_frame_kind kind;
        enum pv_origin origin;
    } cases[] = {
        {"/home/a/gems/my-cart/lib/cart.rb", "", PV_FRAME_RUBY, PV_ORIGIN_PROGRAM},
        {"/var/lib/gems/3.1.0/gems/rack-3.0.8/lib/rack/utils.rb", "", PV_FRAME_RUBY,
         PV_ORIGIN_PACKAGE},
        {"/app/vendor/bundle/ruby/3.3.0/bundler/gems/cart-a1b2c3d4e5f6/lib/cart.rb", "",
         PV_FRAME_RUBY, PV_ORIGIN_PACKAGE},
        {"/var/lib/gems/3.1.0/gems/shop-1.0/lib/shop/cart.rb", "shop", PV_FRAME_RUBY,
         PV_ORIGIN_PROGRAM},
        {"/usr/lib/ruby/vendor_ruby/rubygems.rb", "", PV_FRAME_RUBY, PV_ORIGIN_PACKAGE},
        {"/usr/lib/ruby/3.1.0/set.rb", "", PV_FRAME_RUBY, PV_ORIGIN_STANDARD_LIBRARY},
        {"<internal:kernel>", "", PV_FRAME_RUBY, PV_ORIGIN_STANDARD_LIBRARY},
        {"", "", PV_FRAME_RUBY, PV_ORIGIN_STANDARD_LIBRARY},
        {"/srv/gems/x-1.0/app.py", "", PV_FRAME_PYTHON, PV_ORIGIN_PROGRAM},
        {"/srv/app.js", "", PV_FRAME_JAVASCRIPT, PV_ORIGIN_PROGRAM},
        {"/srv/node_modules/express/index.js", "", PV_FRAME_JAVASCRIPT, PV_ORIGIN_PACKAGE},
        {"node:internal/timers", "", PV_FRAME_JAVASCRIPT, PV_ORIGIN_STANDARD_LIBRARY},
    };
    for (size_t i = 0; i < PV_COUNT(cases); i++)
        ck_assert_msg(origin_in(cases[i].kind, "f", cases[i].file, cases[i].my_code) ==
                          cases[i].origin,
                      "%s", cases[i].file);
}

UNIT_TEST(test_package_tells_whose_java_it_is)
{
    static const struct {
        const char *name, *file, *my_code;
        enum pv_origin origin;
    } cases[] = {
        {"Mill.grind", "Mill.java", "", PV_ORIGIN_PROGRAM},
        {"Mill.grind", "com/shop/Mill.java", "", PV_ORIGIN_PROGRAM},
        {"Mill.grind", "javanese/Mill.java", "", PV_ORIGIN_PROGRAM},
        {"HashMap.get", "java/util/HashMap.java", "", PV_ORIGIN_STANDARD_LIBRARY},
        {"java.util.HashMap.get", "", "", PV_ORIGIN_STANDARD_LIBRARY},
        {"java/util/HashMap.get", "HashMap.java", "", PV_ORIGIN_STANDARD_LIBRARY},
        {"RDD.map", "org/apache/spark/RDD.scala", "", PV_ORIGIN_PACKAGE},
        {"RDD.map", "org/apache/spark/RDD.scala", "org.apache.spark", PV_ORIGIN_PROGRAM},
        {"Cache.get", "net/other/Cache.java", "com.shop", PV_ORIGIN_PACKAGE},
    };
    for (size_t i = 0; i < PV_COUNT(cases); i++)
        ck_assert_msg(origin_in(PV_FRAME_JAVA, cases[i].name, cases[i].file, cases[i].my_code) ==
                          cases[i].origin,
                      "%s", cases[i].file);
}
