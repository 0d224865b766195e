/** A systemd manager: the system's, or the one of the user with this ID. */
export type ManagerId = "system" | number;
