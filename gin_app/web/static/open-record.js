// The ways into a replay: a file, the record from the command line, and the person's own match.

import * as api from "./api.js";
import { $, put } from "./dom.js";
import { reporting } from "./notice.js";

export class RecordOpener {
  /** Where to go in the next file, if an address pointed into one that the server no longer has. */
  wanted = {};

  constructor(options, game, viewer) {
    Object.assign(this, { options, game, viewer });
    $("replay-file").onchange = reporting(() => this.file($("replay-file").files[0], this.wanted));
    $("replay-own").onclick = reporting(() => this.own());
    $("replay-served").onclick = reporting(() => this.served());
  }

  get limitText() {
    return `Up to ${this.options.upload_limit / 1e6} MB. Open a larger one with: gin-rummy replay FILE --browser`;
  }

  ask(wanted = {}) {
    this.wanted = wanted;
    $("replay-own").hidden = !this.game.hasRecord;
    $("replay-served").hidden = !this.options.record;
    put($("replay-served"), this.options.record?.name);
    put($("replay-limit"), this.limitText);
    $("replay-file").value = "";
    $("replay-dialog").showModal();
  }

  async file(file, place) {
    $("replay-dialog").close();
    if (file.size > this.options.upload_limit) throw new Error(`That file is too large. ${this.limitText}`);
    await this.viewer.start("replay", await api.upload("replays", file), place);
  }

  async own(deal = 1, move = 1) {
    await this.file(await api.record(this.game.state.table), { deal, index: move - 1 });
  }

  async served(place = { match: this.options.record.match }) {
    $("replay-dialog").close();
    await this.viewer.start("replay", await api.post("replays/served"), { ...place, served: true });
  }
}
