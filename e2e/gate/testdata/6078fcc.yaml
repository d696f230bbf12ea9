mode: default
timeout: 20m
rules:
  allow:
    - Bash(go vet *)
  ask:
    - Edit(migrations/**)
  deny:
    - Bash(terraform apply *)
firewall:
  deny: [customers/**]
  except: [.env.test]
sandbox:
  hosts: [npm.example.com]
