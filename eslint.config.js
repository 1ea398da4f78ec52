import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  {
    rules: {
      eqeqeq: "error",
      "no-shadow": "error",
      "no-var": "error",
      "prefer-const": "error",
    },
  },
  { files: ["web/**"], languageOptions: { globals: globals.browser } },
  {
    files: ["tests/browser/**", "bench/**"],
    languageOptions: { globals: { ...globals.node, ...globals.browser } },
  },
];
