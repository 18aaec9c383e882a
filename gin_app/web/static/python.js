// Copies a position as Python, or shows it where the browser withholds the clipboard.

import { $, put } from "./dom.js";

export async function copyPython(code) {
  try {
    await navigator.clipboard.writeText(code);
    put($("copy-python"), "Copied");
  } catch {
    $("python").value = code;
    $("python-dialog").showModal();
    $("python").select();
  }
}
