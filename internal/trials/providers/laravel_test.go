package providers_test

import (
	"cmp"
	"encoding/hex"
	"encoding/json"
	"net/http"
)

// laravel has API resources in snake_case under "data", a paginator, Sanctum's
// bearer tokens, and teams with integer ids. Every reply has a "status" of its
// own, beside the data. Its list has the sibling's key.
var laravel = provider{
	name: "laravel", ours: "7", sibling: "12",
	api:     laravelAPI,
	resends: []string{"doc_completed"}, listsSigners: true,
	origin: func(owner string, k key) object {
		return object{"signed_scope": ifShared(k, "account", "team"), "team_id": json.Number(owner), "attempt": 1}
	},
	sign: func(k key, body []byte) string { return hex.EncodeToString(mac([]byte(laravelSecret(k)), body)) },
}

// laravelSecret looks like hex, but hash_hmac takes it as text.
func laravelSecret(k key) string { return hex.EncodeToString(k.random) }

func laravelAPI(b *backend) http.Handler {
	const timestamp = "2026-11-20T12:00:00.000000Z"
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		reply(w, 404, object{"message": "The route " + r.URL.Path[1:] + " could not be found."})
	})
	notFound := object{"message": `No query results for model [App\Models\SignatureRequest].`}
	mux.HandleFunc("GET /v1/webhook-secrets", func(w http.ResponseWriter, r *http.Request) {
		var list []object
		for i, k := range b.allKeys() {
			item := object{"id": i + 5, "key_id": k.id, "secret": laravelSecret(k), "scope": ifShared(k, "account", "team"),
				"team_id": nil, "user_id": 7, "is_active": true, "created_at": timestamp, "updated_at": timestamp}
			if k.owner != "" {
				item["team_id"] = json.Number(k.owner)
			}
			list = append(list, item)
		}
		page := "http://" + r.Host + r.URL.Path + "?page=1"
		reply(w, 200, object{"status": "success", "data": object{"secrets": list},
			"links": object{"first": page, "last": page, "prev": nil, "next": nil},
			"meta": object{"current_page": 1, "per_page": 15, "total": len(list), "links": []object{
				{"url": nil, "label": "&laquo; Previous", "active": false}, {"url": page, "label": "1", "active": true}}}})
	})
	mux.HandleFunc("GET /v1/signature-requests/{id}", func(w http.ResponseWriter, r *http.Request) {
		e, ok := find(r.PathValue("id"))
		if !ok {
			reply(w, 404, notFound)
			return
		}
		var signers []object
		for i, s := range e.signers {
			signers = append(signers, object{"id": 900 + i, "signature_request_id": e.number, "name": s.name, "email_address": s.email,
				"status": cmp.Or(map[string]string{"declined": "refused", "viewed": "opened"}[s.status], s.status), "locale": "pt_BR", "signed_at": nil})
		}
		reply(w, 200, object{"status": "success", "data": object{"id": e.number, "token": e.token, "external_id": orNull(e.externalID),
			"name": "CCB", "status": e.status, "team_id": json.Number(b.ours), "user_id": 7, "folder_id": nil, "signers_count": len(signers),
			"signers": signers, "tags": []string{}, "created_at": timestamp, "updated_at": timestamp}})
	})
	mux.HandleFunc("GET /v1/signature-requests/{id}/signed-file", func(w http.ResponseWriter, r *http.Request) {
		if e, ok := find(r.PathValue("id")); ok {
			reply(w, 200, object{"status": "success", "data": object{"url": b.link(signedName(e)), "expires_at": timestamp}})
		} else {
			reply(w, 404, notFound)
		}
	})
	mux.HandleFunc("POST /v1/webhook/resend", func(w http.ResponseWriter, r *http.Request) {
		number := input(r)["signature_request_id"]
		e, ok := find(string(number))
		if !ok {
			message := "The selected signature request id is invalid."
			if number == nil {
				message = "The signature request id field is required."
			}
			reply(w, 422, object{"message": message, "errors": object{"signature_request_id": []string{message}}})
			return
		}
		b.resend(e)
		reply(w, 202, object{"status": "success", "message": "Webhook queued."})
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+apiKey {
			reply(w, 401, object{"message": "Unauthenticated."})
			return
		}
		mux.ServeHTTP(w, r)
	})
}
