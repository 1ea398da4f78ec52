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
  { files: ["web/**"], languageOptions: { sourceType: "script", globals: globals.browser } },
  { files: ["web/report/**", "web/shared/**"], languageOptions: { sourceType: "module" } },
  {
    files: ["tests/browser/**", "bench/**"],
    languageOptions: { globals: { ...globals.node, ...globals.browser } },
  },
];
