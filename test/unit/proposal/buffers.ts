import fs from "node:fs";

/** An editor's side of the OpenDocuments contract, over real files. The real editor is tested in test/host. */
export class Buffers {
  readonly open = new Map();
  readonly reloads: string[] = [];

  type(file, text, encoding = "utf8") {
    this.open.set(file, { text, dirty: true, encoding });
  }
  get(file) {
    return this.open.get(file);
  }
  unsaved() {
    return [...this.open].filter(([, { dirty }]) => dirty).map(([file]) => file);
  }
  async edit(file, text) {
    this.type(file, text, this.open.get(file).encoding);
  }
  async save(file) {
    fs.writeFileSync(file, this.open.get(file).text);
    this.open.set(file, { ...this.open.get(file), dirty: false });
  }
  async reloaded(file) {
    this.reloads.push(file);
  }
}
