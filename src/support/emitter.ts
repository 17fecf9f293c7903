import type { Steps } from "./steps";

export type Unsubscribe = () => void;

export class Emitter<T = void> {
  private readonly listeners = new Set<(value: T) => void>();

  readonly subscribe = (listener: (value: T) => void): Unsubscribe => {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  };

  emit(value: T): void {
    for (const listener of this.listeners) listener(value);
  }

  *emitInSteps(value: T): Steps<void> {
    for (const listener of this.listeners) yield listener(value);
  }
}
