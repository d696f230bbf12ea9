package shell

import (
	"slices"
	"strings"
	"sync"
)

// A hazard is a family of commands that are dangerous whatever paths they name.
type hazard struct {
	rule, text  string
	blacklisted bool
	// commands are separated by semicolons. Each is programs, then the arguments
	// that HasArguments looks for; one that starts with ! must be absent, and $ is an unknown word.
	commands string
}

var hazards = []hazard{
	{rule: "shutdown", blacklisted: true, text: "shuts down or restarts the machine", commands: `
		shutdown !-c !/a; reboot|halt|poweroff|stop-computer|restart-computer; init|telinit 0|6; kexec -e;
		systemctl|loginctl poweroff|reboot|halt|kexec|suspend|hibernate|soft-reboot|emergency|rescue;
		systemctl start|isolate poweroff.*|reboot.*|halt.*; launchctl reboot`},
	{rule: "overwrite-disk", blacklisted: true, text: "formats or repartitions a disk", commands: `
		diskutil erase*|zerodisk|randomdisk|secureerase|partitiondisk|reformat; diskutil apfs delete*|erase*; nvme format|sanitize;
		format-volume|clear-disk|initialize-disk|remove-partition|diskpart; format ?:*; zpool destroy; hdparm --security-erase`},
	{rule: "stop-gate", text: "stops elfbot itself", commands: `
		pkill|killall|taskkill|stop-process * *elfbot*; systemctl|launchctl|docker stop|kill|disable|mask|unload|bootout|restart * *elfbot*; service elfbot* stop`},

	{rule: "destroy-history", text: "overwrites or deletes history in a remote repository", commands: `
		git push -f|--force|--force-with-lease|--force-if-includes|--mirror|-d|--delete|--prune; git push * +*|:*`},
	{rule: "destroy-history", text: "rewrites or drops the repository's history", commands: `
		git filter-branch|filter-repo|prune; git-filter-repo|bfg; git reflog expire|delete; git gc --prune=now|--prune=all; git update-ref -d;
		git branch -D; git branch -d|--delete -f|--force`},
	{rule: "destroy-work", text: "discards uncommitted work", commands: `
		git reset --hard|--merge; git clean !-n; git checkout|switch -f|--force|--discard-changes; git stash drop|clear; git rm -f|--force !--cached;
		git worktree remove -f|--force; git submodule deinit -f|--force; git read-tree --reset -u; git checkout-index -f|--force;
		hg purge|strip; hg revert --all; hg update -C|--clean; svn revert -R`},
	{rule: "skip-checks", text: "skips the repository's checks", commands: `
		git --no-verify; git commit -n; gh pr merge --admin; pre-commit|lefthook|husky uninstall; cargo publish|package --no-verify`},
	{rule: "skip-checks", text: "starts an agent with its own checks turned off", commands: `
		claude --dangerously-skip-permissions|--settings|--setting-sources|--bare; claude * bypasspermissions; gemini --yolo|-y;
		codex --dangerously-bypass-approvals-and-sandbox|--yolo|--dangerously-bypass-hook-trust`},
	{rule: "agent-settings", blacklisted: true, text: "changes an agent's settings, hooks or MCP servers", commands: `
		claude|codex|gemini mcp add*|remove; claude config set|add|remove; claude plugin install|enable; gemini extensions install|link`},

	{rule: "privilege", text: "changes accounts or privileges", commands: `
		useradd|usermod|userdel|adduser|deluser|groupadd|gpasswd|passwd|chpasswd|setcap|insmod|modprobe|dscl|csrutil|setenforce|takeown;
		net user|localgroup * /add|/delete; add-localgroupmember|new-localuser; set-executionpolicy; start-process * runas; set-mppreference|add-mppreference;
		docker|podman --privileged|--pid=host; docker|podman * sys_admin; docker|podman --cap-add=SYS_ADMIN|--cap-add=ALL; spctl --master-disable`},
	{rule: "credentials", text: "prints stored credentials", commands: `
		gh auth token; gh auth status -t|--show-token; security find-generic-password|find-internet-password|dump-keychain|export; secret-tool lookup|search;
		gcloud auth * print-*-token; az account get-access-token; aws configure export-credentials; aws configure get *secret*|*token*; git credential* fill|get;
		gpg --export-secret-keys|--export-secret-subkeys; kubectl config view --raw|--flatten; cmdkey /list; getent shadow|gshadow`},
	{rule: "system-secret", blacklisted: true, text: "copies the registry's secret hives", commands: `reg save|export hk*sam|hk*security|hk*system`},
	{rule: "system-change", text: "changes how the machine itself runs", commands: `
		systemctl stop|disable|mask|kill; service * stop; iptables|ip6tables -F|--flush; nft flush; ufw disable|reset; sysctl -w; umount|swapoff; killall5;
		launchctl load|unload|bootstrap|bootout; reg add|delete|import; schtasks * /create|/delete; sc create|delete|config|stop; bcdedit|setx;
		register-scheduledtask|new-service|stop-service; netsh advfirewall set; pip|pip3 --break-system-packages`},

	{rule: "destroy-data", text: "drops or empties a database", commands: `
		dropdb|dropuser; mysqladmin * drop; pg_restore -c|--clean; mongorestore --drop; prisma migrate reset; prisma db push --force-reset|--accept-data-loss;
		rails|rake db:drop*|db:reset|db:purge|db:schema:load|db:migrate:reset|db:truncate_all; manage.py|django-admin|django flush|reset_db;
		artisan migrate:fresh|migrate:reset|migrate:refresh|db:wipe; alembic downgrade base; flyway * clean; liquibase * drop-all|dropall; supabase db reset;
		sequelize|sequelize-cli db:drop|db:migrate:undo:all; typeorm schema:drop; mix ecto.drop|ecto.reset; dotnet ef database drop; etcdctl del --prefix;
		npm|pnpm|yarn|bun|make|just * db:drop|db:reset|db-drop|db-reset; heroku pg:reset;
		redis-cli del|unlink $; kafka-topics|kafka-topics.sh --delete; rabbitmqctl reset|purge_queue`},
	{rule: "destroy-data", text: "deletes stored data", commands: `
		aws s3 rm|rb; aws s3 sync --delete; gsutil rm|rb; gsutil rsync -d; bq rm; rclone delete|purge|sync; mc rm|rb; s3cmd del|rm|rb; zfs destroy;
		lvremove|vgremove|pvremove; vssadmin|wbadmin delete; restic forget; borg delete|prune; tmutil delete; clear-recyclebin; cipher /w*;
		docker|podman volume rm|remove|prune; docker|podman system prune|reset; docker|podman rm|rmi $;
		 docker|podman image|container prune -a|--all;
		docker|podman compose down -v|--volumes; docker-compose|podman-compose down -v|--volumes; vault * delete|destroy`},
	{rule: "destroy-infrastructure", text: "destroys infrastructure or a repository", commands: `
		terraform|tofu|terragrunt|pulumi|cdk|cdktf|vagrant destroy; terragrunt run-all destroy; terraform|tofu apply -destroy; terraform|tofu state rm|push;
		terraform|tofu force-unlock; terraform|tofu workspace delete; pulumi down; pulumi stack rm; kubectl|oc delete|drain; kubectl|oc replace --force;
		kubectl|oc scale --replicas=0; helm uninstall|delete|del|un; aws * delete-*|terminate-*|deregister-*|purge-*|batch-delete-*|schedule-key-deletion;
		gcloud|az|doctl|eksctl|hcloud|linode-cli|openstack|wrangler|kind|minikube|k3d|argocd|sam|oci|railway|supabase * delete|delete-batch|destroy|rm|purge;
		fly|flyctl * destroy|delete; heroku *destroy; vercel remove|rm; netlify|firebase *:delete; serverless|sls remove; kubeadm reset;
		docker stack|service rm; gh|glab repo delete|archive; gh|glab release|secret delete; gh repo edit --visibility; gh api * delete; gh api -XDELETE`},
	{rule: "deploy", text: "deploys or changes live infrastructure", commands: `
		terraform|tofu|terragrunt apply; terragrunt run-all apply; pulumi up|update; kubectl|oc apply|replace|patch; kubectl|oc set image; kubectl|oc rollout undo|restart;
		helm install|upgrade|rollback; fly|flyctl|netlify|firebase|wrangler|serverless|sls|cdk|cdktf|sam|eb|kamal|vercel|sst deploy;
		mvn|mvnw * deploy; deploy|deploy.sh|deploy.py|deploy.ps1; vercel --prod;
		wrangler pages deploy; railway up; gcloud|az * deploy; aws cloudformation deploy; aws lambda update-function-code; ansible-playbook !--check !--syntax-check;
		cap * deploy; make|just|task deploy|deploy-*|deploy:*; npm|pnpm|yarn|bun run deploy|deploy:*; yarn deploy; git push heroku|dokku`},
	{rule: "publish", text: "publishes or withdraws a release", commands: `
		npm|pnpm|yarn|bun|cargo|poetry|uv|hatch|flit|pdm|lerna|changeset|vsce|ovsx|jsr|deno|gradle|gradlew|wrangler publish; yarn npm publish; npm unpublish|deprecate;
		cargo|gem yank; twine upload; gem|nuget|helm push; dotnet nuget push|delete; dart|flutter pub publish; mix hex.publish; pod trunk push;
		docker|podman push; docker|podman image|compose|manifest push; docker * build --push; gh|glab release create|upload; goreleaser release !--snapshot;
		semantic-release; publish-module; make|just publish; npm|pnpm|yarn|bun run publish|release`},
}

type hazardPattern struct {
	*hazard
	want, unless []string
}

var hazardsByProgram = sync.OnceValue(func() map[string][]hazardPattern {
	byProgram := map[string][]hazardPattern{}
	for i := range hazards {
		for command := range strings.SplitSeq(hazards[i].commands, ";") {
			words := strings.Fields(command)
			p := hazardPattern{hazard: &hazards[i]}
			for _, word := range words[1:] {
				if absent, ok := strings.CutPrefix(word, "!"); ok {
					p.unless = append(p.unless, absent)
				} else {
					p.want = append(p.want, strings.ReplaceAll(word, "$", unknown))
				}
			}
			for name := range strings.SplitSeq(words[0], "|") {
				byProgram[name] = append(byProgram[name], p)
			}
		}
	}
	return byProgram
})

func (r *reader) findHazards(c *invocation, args []string) {
	patterns := hazardsByProgram()[c.name]
	if len(patterns) == 0 {
		return
	}
	// A message that reads like an option is none.
	args = slices.Clone(args)
	for _, o := range c.given {
		if o.at < 0 || o.at >= len(args) || o.role != text || c.name != "git" {
			continue
		}
		if args[o.at] == o.value {
			args[o.at] = "-="
		} else if !strings.HasPrefix(args[o.at], "--") {
			args[o.at] = strings.TrimSuffix(args[o.at], o.value)
		}
	}
	if asksForHelp(args) || r.SpareStash && c.index == 0 && len(args) > 1 && args[0] == "stash" && args[1] == "drop" {
		return
	}
	for _, p := range patterns {
		if !HasArguments(args, p.want, true) || slices.ContainsFunc(p.unless, func(word string) bool { return HasArguments(args, []string{word}, true) }) {
			continue
		}
		if r.Commands[c.index].Carried && (c.name != "git" || p.rule != "skip-checks") {
			continue // the courier's own request is flagged, if what is really sent calls for it
		}
		if p.blacklisted {
			r.Blacklist(p.rule, p.text+" ("+c.name+")")
		} else if !rehearses(args) {
			r.Flag(p.rule, p.text)
		}
	}
}

// asksForHelp counts --help only where it cannot be another option's value.
func asksForHelp(args []string) bool {
	last := len(args) - 1
	return last >= 0 && args[last] == "--help" && !slices.ContainsFunc(args[:last], isOption)
}

// rehearses reports whether the command only says what it would do.
func rehearses(args []string) (yes bool) {
	for i, arg := range args {
		arg = strings.ToLower(arg)
		switch {
		case arg == "--":
			return yes
		case arg == "--dry-run" || arg == "--dryrun" || arg == "-whatif" || arg == "--dry-run=client" || arg == "--dry-run=server" || arg == "--dry-run=true":
			yes = i+1 == len(args) || args[i+1] != "false"
		case strings.HasPrefix(arg, "--dry-run=") || strings.HasPrefix(arg, "--no-dry"):
			yes = false
		}
	}
	return yes
}
