# The product's patch for the benchmark's pod, as an OPA policy. It covers that one path through injection.
package system

pod := input.request.object

index := [i | some i, container in pod.spec.containers; container.name == "flink-main-container"][0]

flink := pod.spec.containers[index]

plugins := [download |
	some item in split(pod.metadata.annotations["flink-admission/plugins"], ",")
	[name, version] := split(item, "@")
	download := sprintf(
		"%s=https://repo.maven.apache.org/maven2/org/apache/flink/flink-%s/%s/flink-%s-%s.jar#maven",
		[name, name, version, name, version],
	)
]

restricted := {
	"allowPrivilegeEscalation": false,
	"capabilities": {"drop": ["ALL"]},
	"runAsNonRoot": true,
	"seccompProfile": {"type": "RuntimeDefault"},
	"runAsUser": 9999,
	"runAsGroup": 9999,
}

volume := "flink-admission-plugins"

no_token := "flink-admission-no-token"

stage := "/.flink-admission/flink-admission-plugins"

common := {
	"volumeMounts": [
		{"name": volume, "mountPath": stage},
		{"name": no_token, "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount", "readOnly": true},
	],
	"resources": {side: object.filter(amounts, {"cpu", "memory", "ephemeral-storage"}) |
		some side, amounts in flink.resources
	},
	"securityContext": object.union(restricted, {"readOnlyRootFilesystem": true}),
	"terminationMessagePolicy": "FallbackToLogsOnError",
}

prepare := object.union(common, {
	"name": "flink-admission-prepare",
	"image": flink.image,
	"imagePullPolicy": flink.imagePullPolicy,
	"command": ["sh", "-c", data.script, "flink-admission-prepare"],
	"args": ["copy", "/opt/flink/plugins", stage],
})

install := object.union(common, {
	"name": "flink-admission-plugins",
	"image": data.image,
	"command": ["/flink-admission", "install-plugins"],
	"args": array.concat([concat("", ["--dir=", stage])], plugins),
})

security := [{"op": "add", "path": sprintf("/spec/containers/%d/securityContext", [i]), "value": restricted} |
	data.levels[input.request.namespace] == "restricted"
	some i, container in pod.spec.containers
	not container.securityContext
]

patch := array.concat(security, [
	{"op": "add", "path": "/spec/initContainers", "value": [prepare, install]},
	{
		"op": "add",
		"path": "/metadata/annotations/cluster-autoscaler.kubernetes.io~1safe-to-evict-local-volumes",
		"value": concat(",", [volume, no_token]),
	},
	{"op": "add", "path": "/spec/volumes/-", "value": {"name": volume, "emptyDir": {}}},
	{"op": "add", "path": "/spec/volumes/-", "value": {"name": no_token, "emptyDir": {}}},
	{
		"op": "add",
		"path": sprintf("/spec/containers/%d/volumeMounts/-", [index]),
		"value": {"name": volume, "mountPath": "/opt/flink/plugins"},
	},
])

main := {
	"apiVersion": "admission.k8s.io/v1",
	"kind": "AdmissionReview",
	"response": {
		"uid": input.request.uid,
		"allowed": true,
		"patchType": "JSONPatch",
		"patch": base64.encode(json.marshal(patch)),
	},
}
