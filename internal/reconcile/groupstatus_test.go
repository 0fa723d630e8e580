package reconcile_test

import "testing"

func TestAnUnknownGroupStatusIsNoDeletion(t *testing.T) {
	scenario(t, func(w *world) {
		m := w.group("web", poolAndOwn, 1)
		w.start()
		w.SetGroupStatus("web", "Update in progress")
		w.after(audit, "web", m[0].PrivateIP)
		w.want(m[0].ID, m[0].PrivateIP)
	})
}
