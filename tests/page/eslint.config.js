import js from "@eslint/js";

export default [
  js.configs.recommended,
  // The type check knows the browser's names, and finds those that are undefined.
  {rules: {"no-undef": "off", "eqeqeq": "error", "prefer-const": "error", "no-shadow": "error"}},
];
