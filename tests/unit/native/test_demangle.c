#include "native/symbolize/cython_name.h"
#include "native/symbolize/demangle.h"
#include "unit.h"

static void assert_demangled(const char *symbol, const char *expected)
{
    PV_AUTO(pv_text) name = {0};
    pv_demangle(symbol, &name);
    ck_assert_str_eq(pv_text_string(&name), expected);
}

UNIT_TEST(test_versions_and_compiler_suffixes_go_and_other_dots_stay)
{
    assert_demangled("memcpy@@GLIBC_2.14", "memcpy");
    assert_demangled("parse.constprop.0.isra.0.cold", "parse");
    assert_demangled("lookup.lto_priv.3", "lookup");
    assert_demangled("_ZN1a1bEv.llvm.1234", "a::b");
    assert_demangled("main.partition", "main.partition");
    assert_demangled("_Znonsense", "_Znonsense");
    assert_demangled("", "");
}

UNIT_TEST(test_cpp_and_both_kinds_of_rust_are_demangled)
{
    assert_demangled("_ZNSt6vectorIiSaIiEE9push_backERKi",
                     "std::vector<int, std::allocator<int> >::push_back");
    assert_demangled("_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write");
    assert_demangled("_RNvNtCs1234_6shapes6square4area", "shapes::square::area");
}

/* Each template argument is a pair of the one before it. */
static void add_doubling_types(struct pv_text *symbol)
{
    static const char digits[] = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    pv_text_add(symbol, "_Z1fI1pIiiE");
    for (const char *digit = digits; *digit; digit++)
        pv_text_printf(symbol, "S0_IS%c_S%c_E", *digit, *digit);
}

UNIT_TEST(test_symbols_that_would_take_for_ever_are_cut_or_kept)
{
    PV_AUTO(pv_text) symbol = {0};
    PV_AUTO(pv_text) name = {0};
    add_doubling_types(&symbol);
    size_t stem = pv_text_length(&symbol);
    pv_text_add(&symbol, "Evv");
    pv_demangle(pv_text_string(&symbol), &name);
    ck_assert_uint_lt(pv_text_length(&name), 2000);
    ck_assert_ptr_nonnull(strstr(pv_text_string(&name), "..."));

    pv_text_cut(&symbol, stem);
    pv_text_add(&symbol, "DpSZ_Evv");
    assert_demangled(pv_text_string(&symbol), pv_text_string(&symbol));
    assert_demangled("_RNvC1a1bINvC1a1bFGzzzzzzzzz_EuE", "_RNvC1a1bINvC1a1bFGzzzzzzzzz_EuE");
}

UNIT_TEST(test_cython_symbols_get_their_pyx_names_and_roles)
{
    static const struct {
        const char *symbol, *name;
        enum pv_function_role role;
    } cases[] = {
        {"__pyx_f_3pkg_5mod_x_helper", "helper", PV_FUNCTION_CYTHON},
        {"__pyx_pf_5mod_x_outer_2", "outer_2", PV_FUNCTION_CYTHON},
        {"__pyx_pf_5mod_x_4norm_sq", "norm_sq", PV_FUNCTION_CYTHON},
        {"__pyx_pf_5mod_x_3Box_2__len__", "Box.__len__", PV_FUNCTION_CYTHON},
        {"__pyx_pf_5mod_x_3Box_4size___get__", "Box.size.__get__", PV_FUNCTION_CYTHON},
        {"__pyx_pw_5mod_x_3get_value", "get_value", PV_FUNCTION_CYTHON_WRAPPER},
        {"__pyx_pw_5mod_x_3Box_1spin", "Box.spin", PV_FUNCTION_CYTHON_WRAPPER},
        {"__pyx_fuse_0_1__pyx_f_3mod_dot", "dot", PV_FUNCTION_CYTHON},
        {"__pyx_gb_5mod_x_4generator", "generator", PV_FUNCTION_CYTHON},
        {"__pyx_pymod_exec_mod_x", "<module>", PV_FUNCTION_CYTHON},
        {"__pyx_pf_99999999999999999999", "__pyx_pf_99999999999999999999", PV_FUNCTION_CYTHON},
        {"__Pyx_PyObject_Call", "__Pyx_PyObject_Call", PV_FUNCTION_CYTHON_HELPER},
        {"pyx_plain", "pyx_plain", PV_FUNCTION_PLAIN},
    };
    for (size_t i = 0; i < PV_COUNT(cases); i++) {
        PV_AUTO(pv_text) name = {0};
        pv_text_add(&name, cases[i].symbol);
        ck_assert_int_eq(pv_cython_rename(&name), cases[i].role);
        ck_assert_str_eq(pv_text_string(&name), cases[i].name);
    }
}
