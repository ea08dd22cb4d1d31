import js from "@eslint/js";
import imports from "eslint-plugin-import";
import globals from "globals";

// mbsnap/reports/page/bundle.py joins the modules, and reads only the plainest forms.
const otherForms = [
  "ImportDefaultSpecifier, ImportNamespaceSpecifier, ImportExpression",
  "ImportDeclaration[specifiers.length=0]",
  "ExportDefaultDeclaration, ExportAllDeclaration, ExportSpecifier",
  "ExportNamedDeclaration > VariableDeclaration[kind!='const']",
  "ExportNamedDeclaration > VariableDeclaration[declarations.length>1]",
  "ExportNamedDeclaration > VariableDeclaration > VariableDeclarator[id.type!='Identifier']",
];

export default [
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    plugins: { import: imports },
    rules: {
      "import/extensions": ["error", "always"],
      "import/named": "error",
      "import/no-cycle": "error",
      "import/no-unresolved": "error",
      "no-restricted-syntax": [
        "error",
        ...otherForms.map((selector) => ({
          selector,
          message: "Import names in braces, and export one function, class or const at a time.",
        })),
      ],
    },
  },
];
