// While a request takes long, asks the server why and says so.

import { $ } from "./dom.js";

const PATIENCE = 1500;
const COMPILING = "Compiling… This happens once after installing, and takes about a minute.";

export async function explainDelay(request) {
  let timer;
  let pending = true;
  let told = false;
  const ask = async () => {
    const status = await fetch("api/status").then((answer) => answer.json()).catch(() => null);
    if (!pending) return;
    if (status) {
      $("waiting").textContent = status.compiling ? COMPILING : "Still working…";
      $("waiting").hidden = false;
      told = true;
    }
    timer = setTimeout(ask, PATIENCE);
  };
  timer = setTimeout(ask, PATIENCE);
  try {
    return await request;
  } finally {
    pending = false;
    clearTimeout(timer);
    if (told) $("waiting").hidden = true;
  }
}
