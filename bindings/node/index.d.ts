/** The extension's file, for any tool that takes a path. */
export function getLoadablePath(): string;

/** Loads the extension into a connection, such as one of better-sqlite3's. */
export function load(db: { loadExtension(path: string): unknown }): void;
