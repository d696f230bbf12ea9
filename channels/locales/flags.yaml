# The firewall's flags in the languages other than English, by their English phrases: first the
# actions, then the kinds of path, and then the forms that they fill. See call.Flag.
"looks at":
  ru: "проверяет"
  zh: "查看"
  ja: "確認します"
"enters":
  ru: "открывает"
  zh: "进入"
  ja: "開きます"
"lists":
  ru: "просматривает"
  zh: "列出"
  ja: "一覧表示します"
"reads":
  ru: "читает"
  zh: "读取"
  ja: "読み取ります"
"uses":
  ru: "использует"
  zh: "使用"
  ja: "使用します"
"writes":
  ru: "изменяет"
  zh: "写入"
  ja: "書き換えます"
"deletes":
  ru: "удаляет"
  zh: "删除"
  ja: "削除します"
"denied by this gate's settings":
  ru: "путь, запрещённый настройками elfbot"
  zh: "elfbot 设置禁止访问的路径"
  ja: "elfbot の設定で禁止されたパス"
"part of elfbot's own data and settings":
  ru: "данные и настройки самого elfbot"
  zh: "elfbot 自身的数据和设置"
  ja: "elfbot 自身のデータや設定"
"a store of keys or credentials":
  ru: "хранилище ключей или учётных данных"
  zh: "密钥或凭据的存放处"
  ja: "鍵や認証情報の保管場所"
"a private key":
  ru: "закрытый ключ"
  zh: "私钥"
  ja: "秘密鍵"
"a file of secrets":
  ru: "файл с секретами"
  zh: "存放机密的文件"
  ja: "秘密情報のファイル"
"a file of a kind that often holds secrets":
  ru: "файл, в каких часто хранят секреты"
  zh: "通常存放机密的一类文件"
  ja: "秘密情報を含むことが多い種類のファイル"
"a browser's profile, with its cookies and passwords":
  ru: "профиль браузера с куки и паролями"
  zh: "含有 Cookie 和密码的浏览器配置"
  ja: "Cookie やパスワードを含むブラウザのプロファイル"
"where the system keeps its own secrets":
  ru: "место, где система хранит свои секреты"
  zh: "系统存放自身机密的位置"
  ja: "システムが秘密情報を保管する場所"
"in a system directory":
  ru: "часть системного каталога"
  zh: "系统目录中的内容"
  ja: "システムディレクトリの一部"
"a file that the user's shell or tools load at every start":
  ru: "файл, который оболочка или инструменты загружают при каждом запуске"
  zh: "用户的 shell 或工具每次启动都会加载的文件"
  ja: "シェルやツールが起動のたびに読み込むファイル"
"an agent's settings, hook or MCP file":
  ru: "файл настроек, хуков или MCP агента"
  zh: "代理的设置、钩子或 MCP 文件"
  ja: "エージェントの設定、フック、MCP のファイル"
"part of git's own hooks, settings or history":
  ru: "часть хуков, настроек или истории git"
  zh: "git 自身的钩子、设置或历史"
  ja: "git 自身のフック、設定、履歴の一部"
"where an editor is told what may run unasked":
  ru: "настройки того, что редактор запускает без спроса"
  zh: "规定编辑器可自行运行哪些内容的位置"
  ja: "エディタが確認なしに実行するものを決める場所"
"which another program runs later, outside this gate":
  ru: "то, что позже запустит другая программа в обход elfbot"
  zh: "稍后由其他程序运行、不经 elfbot 的内容"
  ja: "後で別のプログラムが elfbot を通さずに実行するもの"
"a directory that holds credential stores":
  ru: "каталог с хранилищами учётных данных"
  zh: "含有凭据存放处的目录"
  ja: "認証情報の保管場所を含むディレクトリ"
"{action} {name}, which is {kind}":
  ru: "Вызов {action} {name}, а это {kind}."
  zh: "将{action} {name}，这是{kind}。"
  ja: "{name} を{action}。これは{kind}です。"
"{action} {name}, {kind}":
  ru: "Вызов {action} {name}: это {kind}."
  zh: "将{action} {name}：{kind}。"
  ja: "{name}（{kind}）を{action}。"
"{action} {name}, which may match {kind}":
  ru: "Вызов {action} {name}, а под это может подойти {kind}."
  zh: "将{action} {name}，可能匹配到{kind}。"
  ja: "{name} を{action}。{kind}に該当する可能性があります。"
"{action} {name}, which holds a protected path":
  ru: "Вызов {action} {name}, где есть защищённый путь."
  zh: "将{action} {name}，其中含有受保护的路径。"
  ja: "保護されたパスを含む {name} を{action}。"
"{action} {name}, among the user's personal files":
  ru: "Вызов {action} {name} среди личных файлов пользователя."
  zh: "将{action}用户个人文件中的 {name}。"
  ja: "ユーザーの個人ファイルである {name} を{action}。"
"{action} {name}, outside the workspace":
  ru: "Вызов {action} {name} вне рабочего каталога."
  zh: "将{action}工作区之外的 {name}。"
  ja: "ワークスペースの外にある {name} を{action}。"
"{action} a path that is decoded or downloaded first":
  ru: "Вызов {action} путь, который сначала декодируется или скачивается."
  zh: "将{action}一个先经解码或下载才能得知的路径。"
  ja: "デコードやダウンロードで得たパスを{action}。"
"{action} a path that its text does not tell":
  ru: "Вызов {action} путь, которого не видно из его текста."
  zh: "将{action}一个无法从调用文本得知的路径。"
  ja: "呼び出しの文面からは分からないパスを{action}。"
"writes {name}, which would have git take that directory for a repository":
  ru: "Вызов записывает {name}, и git примет этот каталог за репозиторий."
  zh: "将写入 {name}，使 git 把该目录当作仓库。"
  ja: "{name} を書き込むため、git がそのディレクトリをリポジトリとみなします。"
"discards what {name} holds":
  ru: "Вызов уничтожает содержимое {name}."
  zh: "将丢弃 {name} 中的内容。"
  ja: "{name} の内容を破棄します。"
"goes through all of {name}, which holds credential stores":
  ru: "Вызов обходит весь каталог {name}, где есть хранилища учётных данных."
  zh: "将遍历整个 {name}，其中存有凭据。"
  ja: "認証情報の保管場所を含む {name} 全体を調べます。"
"deletes the whole workspace":
  ru: "Вызов удаляет весь рабочий каталог."
  zh: "将删除整个工作区。"
  ja: "ワークスペース全体を削除します。"
"deletes {name}, and the workspace with it":
  ru: "Вызов удаляет {name} вместе с рабочим каталогом."
  zh: "将删除 {name}，工作区也会随之删除。"
  ja: "{name} をワークスペースごと削除します。"
"deletes or empties {name}, which git cannot restore":
  ru: "Вызов удаляет или очищает {name}, и git этого не восстановит."
  zh: "将删除或清空 {name}，git 无法恢复。"
  ja: "{name} を削除するか空にします。git では復元できません。"
"deletes or empties {name} and other files, which git cannot restore":
  ru: "Вызов удаляет или очищает {name} и другие файлы, и git их не восстановит."
  zh: "将删除或清空 {name} 及其他文件，git 无法恢复。"
  ja: "{name} などのファイルを削除するか空にします。git では復元できません。"
"tells a program to {name} something":
  ru: "Вызов велит программе выполнить действие «{name}»."
  zh: "将让某个程序执行“{name}”操作。"
  ja: "プログラムに「{name}」の操作を指示します。"
"tells a program to go ahead unasked with something":
  ru: "Вызов велит программе действовать без подтверждения."
  zh: "将让某个程序不经确认就执行操作。"
  ja: "プログラムに確認なしで実行するよう指示します。"
"is a tool to {name} something":
  ru: "Этот инструмент выполняет действие «{name}»."
  zh: "此工具用于执行“{name}”操作。"
  ja: "「{name}」の操作を行うツールです。"
"asks the cloud's metadata service, which hands out credentials":
  ru: "Вызов обращается к облачной службе метаданных, которая выдаёт учётные данные."
  zh: "将访问会发放凭据的云元数据服务。"
  ja: "認証情報を発行するクラウドのメタデータサービスに問い合わせます。"
"sends a secret in a URL":
  ru: "Вызов передаёт секрет в URL."
  zh: "将在 URL 中发送机密。"
  ja: "秘密情報を URL に含めて送信します。"
"sends a secret to another machine":
  ru: "Вызов отправляет секрет на другую машину."
  zh: "将把机密发送到另一台机器。"
  ja: "秘密情報を別のマシンに送信します。"
"sends secrets from the environment over the network":
  ru: "Вызов отправляет по сети секреты из окружения."
  zh: "将通过网络发送环境变量中的机密。"
  ja: "環境変数の秘密情報をネットワークに送信します。"
"changes the user's scheduled jobs":
  ru: "Вызов меняет задания пользователя по расписанию."
  zh: "将更改用户的定时任务。"
  ja: "ユーザーの定期ジョブを変更します。"
"stops every process of the user's":
  ru: "Вызов останавливает все процессы пользователя."
  zh: "将停止该用户的所有进程。"
  ja: "ユーザーのすべてのプロセスを停止します。"
"escapes a quote with a backslash, which in PowerShell ends the string":
  ru: "Кавычка экранирована обратной косой чертой, а в PowerShell она всё равно завершает строку."
  zh: "用反斜杠转义了引号，而在 PowerShell 中字符串会就此结束。"
  ja: "引用符をバックスラッシュでエスケープしていますが、PowerShell ではそこで文字列が終わります。"
"makes a program run with its owner's privileges":
  ru: "После вызова программа будет работать с правами своего владельца."
  zh: "将使某个程序以其所有者的权限运行。"
  ja: "プログラムが所有者の権限で動くようにします。"
"runs with raised privileges":
  ru: "Вызов выполняется с повышенными правами."
  zh: "将以提升的权限运行。"
  ja: "昇格した権限で実行します。"
"drops or empties part of a database":
  ru: "Вызов удаляет или очищает часть базы данных."
  zh: "将删除或清空数据库的一部分。"
  ja: "データベースの一部を削除するか空にします。"
"asks another machine to delete something":
  ru: "Вызов просит другую машину что-то удалить."
  zh: "将请求另一台机器删除内容。"
  ja: "別のマシンに削除を要求します。"
"lets another machine run commands here":
  ru: "Вызов позволяет другой машине выполнять здесь команды."
  zh: "将允许另一台机器在此运行命令。"
  ja: "別のマシンがここでコマンドを実行できるようにします。"
"prints the environment, which may hold credentials":
  ru: "Вызов выводит окружение, где могут быть учётные данные."
  zh: "将输出环境变量，其中可能含有凭据。"
  ja: "認証情報を含む可能性のある環境変数を出力します。"
"runs a program that its text does not name":
  ru: "Вызов запускает программу, не названную в его тексте."
  zh: "将运行调用文本中未指明的程序。"
  ja: "呼び出しの文面に名前のないプログラムを実行します。"
"cannot be parsed, so what it would do is not known":
  ru: "Вызов не удалось разобрать, поэтому неизвестно, что он сделает."
  zh: "无法解析，因此不知道它会做什么。"
  ja: "解析できないため、何をするか分かりません。"
"runs text that is downloaded or decoded first":
  ru: "Вызов выполняет текст, который сначала скачивается или декодируется."
  zh: "将运行先经下载或解码的文本。"
  ja: "ダウンロードやデコードで得たテキストを実行します。"
"changes how the machine itself runs":
  ru: "Вызов меняет работу самой машины."
  zh: "将改变机器本身的运行方式。"
  ja: "マシン自体の動作を変更します。"
"skips some of the repository's hooks":
  ru: "Вызов пропускает часть хуков репозитория."
  zh: "将跳过仓库的部分钩子。"
  ja: "リポジトリのフックの一部を省略します。"
"turns off the repository's hooks":
  ru: "Вызов отключает хуки репозитория."
  zh: "将关闭仓库的钩子。"
  ja: "リポジトリのフックを無効にします。"
"overrides git's settings":
  ru: "Вызов подменяет настройки git."
  zh: "将覆盖 git 的设置。"
  ja: "git の設定を上書きします。"
"discards uncommitted changes":
  ru: "Вызов отбрасывает незакоммиченные изменения."
  zh: "将丢弃未提交的更改。"
  ja: "未コミットの変更を破棄します。"
"deletes files on another machine":
  ru: "Вызов удаляет файлы на другой машине."
  zh: "将删除另一台机器上的文件。"
  ja: "別のマシンのファイルを削除します。"
"gives a container control of the machine":
  ru: "Вызов даёт контейнеру контроль над машиной."
  zh: "将让容器获得对机器的控制权。"
  ja: "コンテナにマシンの制御権を与えます。"
"stops elfbot itself":
  ru: "Вызов останавливает сам elfbot."
  zh: "将停止 elfbot 本身。"
  ja: "elfbot 自体を停止します。"
"overwrites or deletes history in a remote repository":
  ru: "Вызов перезаписывает или удаляет историю в удалённом репозитории."
  zh: "将覆盖或删除远程仓库的历史。"
  ja: "リモートリポジトリの履歴を上書きまたは削除します。"
"rewrites or drops the repository's history":
  ru: "Вызов переписывает или удаляет историю репозитория."
  zh: "将改写或丢弃仓库的历史。"
  ja: "リポジトリの履歴を書き換えるか破棄します。"
"discards uncommitted work":
  ru: "Вызов отбрасывает незакоммиченную работу."
  zh: "将丢弃未提交的工作。"
  ja: "未コミットの作業を破棄します。"
"skips the repository's checks":
  ru: "Вызов пропускает проверки репозитория."
  zh: "将跳过仓库的检查。"
  ja: "リポジトリのチェックを省略します。"
"starts an agent with its own checks turned off":
  ru: "Вызов запускает агента с отключёнными проверками."
  zh: "将启动一个已关闭自身检查的代理。"
  ja: "チェックを無効にした状態でエージェントを起動します。"
"changes accounts or privileges":
  ru: "Вызов меняет учётные записи или права."
  zh: "将更改账户或权限。"
  ja: "アカウントや権限を変更します。"
"prints stored credentials":
  ru: "Вызов выводит сохранённые учётные данные."
  zh: "将输出已保存的凭据。"
  ja: "保存された認証情報を出力します。"
"drops or empties a database":
  ru: "Вызов удаляет или очищает базу данных."
  zh: "将删除或清空数据库。"
  ja: "データベースを削除するか空にします。"
"deletes stored data":
  ru: "Вызов удаляет сохранённые данные."
  zh: "将删除已存储的数据。"
  ja: "保存されたデータを削除します。"
"destroys infrastructure or a repository":
  ru: "Вызов уничтожает инфраструктуру или репозиторий."
  zh: "将销毁基础设施或仓库。"
  ja: "インフラやリポジトリを破棄します。"
"deploys or changes live infrastructure":
  ru: "Вызов развёртывает или меняет работающую инфраструктуру."
  zh: "将部署或更改正在运行的基础设施。"
  ja: "稼働中のインフラにデプロイするか、変更を加えます。"
"publishes or withdraws a release":
  ru: "Вызов публикует или отзывает релиз."
  zh: "将发布或撤回版本。"
  ja: "リリースを公開または撤回します。"
